core_sources += files(
  'capstone.c',
  'computed_branch.c',
  'disasm.c',
  'encoding.c',
  'length.c',
  'llvm.c',
  'llvm_features.c',
  'objdump.c',
)
