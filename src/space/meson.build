core_sources += files(
  'backings.c',
  'cgroups.c',
  'era.c',
  'exits.c',
  'history.c',
  'ksymbols.c',
  'regions.c',
  'space.c',
)
