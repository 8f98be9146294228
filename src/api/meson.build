api_sources += files(
  'addresses.c',
  'open.c',
  'samples.c',
)
