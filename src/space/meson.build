core_sources += files(
  'backings.c',
  'cgroups.c',
  'era.c',
  'exits.c',
  'history.c',
  'regions.c',
  'space.c',
)
