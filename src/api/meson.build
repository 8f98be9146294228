api_sources += files(
  'addresses.c',
  'fields.c',
  'open.c',
  'samples.c',
)
