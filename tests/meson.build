writer = static_library('writer',
  'writer/etm.c', 'writer/fields.c', 'writer/records.c', 'writer/script.c', 'writer/writer.c',
  dependencies: core_dependency)
test_dependency = declare_dependency(link_with: writer,
  dependencies: [core_dependency, dependency('libelf'), dependency('libdw')],
  include_directories: include_directories('.'))

tools = []
foreach name : [
  'browse',
  'mketm',
  'mkjitdump',
  'mkpt',
  'mkrec',
  'mkspe',
  'mkwalk',
  'positions',
  'step_program',
]
  tools += executable(name, 'tools' / name + '.c', dependencies: test_dependency)
endforeach
alias_target('tools', tools)

executable('example', '../examples/stacks.c', include_directories: includes, link_with: libperfatlas)

cmocka = dependency('cmocka')
foreach name : [
  'aggregate',
  'base',
  'bpf_info',
  'core_copy',
  'demangle',
  'disasm',
  'field',
  'hwtrace',
  'identity',
  'kallsyms',
  'library',
  'range_index',
  'recording',
  'sample_test',
  'space',
  'symbols',
  'tracepoint',
  'unwind',
]
  executable(name + '_test', 'unit' / name + '_test.c', dependencies: [test_dependency, cmocka],
    link_with: name == 'library' ? libperfatlas : [])
endforeach

# Without libFuzzer, a target replays the files that it is given.
driver = get_option('fuzzers') ? [] : 'fuzz/replay.c'
foreach name : [
  'bpf_info',
  'candidate',
  'cfi',
  'demangle',
  'dwarf',
  'elf',
  'epilogue',
  'exidx',
  'expression',
  'go_table',
  'hints',
  'intel_pt',
  'jitdump',
  'kallsyms',
  'manifest',
  'pe',
  'recording',
  'sframe',
  'simpleperf_files',
  'spe',
  'trace',
  'zip',
]
  executable(name + '_fuzz', 'fuzz' / name + '_fuzz.c', driver, dependencies: test_dependency,
    link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [])
endforeach
