core_sources = []
api_sources = []
cli_sources = []

# Each folder imports only from those before it.
subdir('base')
subdir('arch')
subdir('perfdata')
subdir('space')
subdir('image')
subdir('debuginfo')
subdir('locate')
subdir('disasm')
subdir('resolve')
subdir('unwind')
subdir('placement')
subdir('hwtrace')
subdir('query')
subdir('replay')
subdir('analysis')
subdir('output')
subdir('tui')
subdir('api')
subdir('cli')

core = static_library('core', core_sources, output_generated,
  include_directories: includes, dependencies: libraries, gnu_symbol_visibility: 'hidden')
core_dependency = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)
