core_sources += files(
  'dealer.c',
  'feed.c',
  'filter.c',
  'infer_arch.c',
  'namer.c',
  'replay.c',
  'session.c',
  'tally.c',
  'warm_up.c',
)
