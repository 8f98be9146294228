core_sources += files(
  'code_ranges.c',
  'companions.c',
  'debug_info.c',
  'entry.c',
  'form.c',
  'functions.c',
  'go_positions.c',
  'identities.c',
  'line_table.c',
  'unit.c',
  'variables.c',
)
