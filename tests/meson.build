list = ['sh', '-c', 'for f in $1; do [ ! -e "$f" ] || echo "$f"; done', 'list']
fs = import('fs')
cmocka = dependency('cmocka')

writer = static_library('writer', run_command(list, 'writer/*.c', check: true).stdout().split(),
  dependencies: core_dependency, build_by_default: false)
test_dependency = declare_dependency(link_with: writer, dependencies: core_dependency,
  include_directories: include_directories('.'))

tools = []
foreach source : run_command(list, 'tools/*.c', check: true).stdout().split()
  tools += executable(fs.stem(source), source, dependencies: test_dependency)
endforeach

alias_target('tools', tools)

executable('example', '../examples/stacks.c', include_directories: includes, link_with: libperfatlas)

foreach source : run_command(list, 'unit/*_test.c', check: true).stdout().split()
  executable(fs.stem(source), source, dependencies: [test_dependency, cmocka], link_with: libperfatlas)
endforeach

foreach source : run_command(list, 'fuzz/*_fuzz.c', check: true).stdout().split()
  if get_option('fuzzers')
    executable(fs.stem(source), source, dependencies: test_dependency, link_args: '-fsanitize=fuzzer')
  else
    executable(fs.stem(source), source, 'fuzz/replay.c', dependencies: test_dependency)
  endif
endforeach
