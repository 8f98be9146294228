core_sources += files(
  'cfi.c',
  'cfi_program.c',
  'epilogue.c',
  'exidx.c',
  'expression.c',
  'landmarks.c',
  'rule.c',
  'site.c',
  'site_store.c',
  'stack.c',
  'tables.c',
  'walk.c',
)
