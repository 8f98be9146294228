list = ['sh', '-c', 'find "$@" -name "*.c" | sort', 'list']
subdir('render')
core_sources = run_command(list, '.', '-path', './cli', '-prune', '-false', '-o', '-path', './api', '-prune', '-false', '-o', check: true).stdout().split()
core = static_library('core', core_sources, render_generated,
  include_directories: includes, dependencies: libraries, gnu_symbol_visibility: 'hidden')
core_dependency = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)

cli_sources = files(run_command(list, 'cli', check: true).stdout().split())
api_sources = files(run_command(list, 'api', check: true).stdout().split())
