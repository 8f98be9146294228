core_sources += files(
  'cfi.c',
  'cfi_program.c',
  'epilogue.c',
  'exidx.c',
  'expression.c',
  'info.c',
  'info_store.c',
  'landmarks.c',
  'rule.c',
  'stack.c',
  'tables.c',
  'walk.c',
)
