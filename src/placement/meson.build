core_sources += files(
  'candidate_code.c',
  'candidates.c',
  'fit.c',
  'placement.c',
  'search.c',
  'unnamed.c',
)
