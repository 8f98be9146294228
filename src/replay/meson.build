core_sources += files(
  'count.c',
  'dealer.c',
  'feed.c',
  'infer_arch.c',
  'namer.c',
  'replay.c',
  'session.c',
  'tally.c',
  'warm_up.c',
)
