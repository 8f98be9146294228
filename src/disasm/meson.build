core_sources += files(
  'branch_kind.c',
  'capstone.c',
  'computed_branch.c',
  'disasm.c',
  'encoding.c',
  'length.c',
  'llvm.c',
  'llvm_features.c',
  'objdump.c',
)
