core_sources += files(
  'arch.c',
  'arm.c',
  'arm64.c',
  'arm_code.c',
  'i386.c',
  'ppc64.c',
  'riscv64.c',
  's390x.c',
  'sparc64.c',
  'x86_64.c',
  'x86_code.c',
  'x86_effects.c',
)
