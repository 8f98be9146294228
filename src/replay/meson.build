core_sources += files(
  'batch_queue.c',
  'count.c',
  'feed.c',
  'infer_arch.c',
  'namer.c',
  'replay.c',
  'session.c',
  'tally.c',
  'unfolder.c',
  'warm_up.c',
)
