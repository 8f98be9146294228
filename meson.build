project('perfatlas', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true'])

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DPERFATLAS_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wconversion', '-Wformat=2', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wno-missing-field-initializers', '-Wno-format-truncation',
  language: 'c')

libraries = [
  dependency('threads'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('libxxhash'),
  dependency('libarchive'),
  dependency('jansson'),
  dependency('libprotobuf-c'),
  dependency('zlib'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# Each defines HAVE_<NAME> as 1 or 0.
optional_libraries = {
  'TRACEEVENT': dependency('libtraceevent', required: get_option('traceevent'), include_type: 'system'),
  'LIBBPF': dependency('libbpf', required: get_option('libbpf')),
  'CAPSTONE': dependency('capstone', required: get_option('capstone'), include_type: 'system'),
  'OPENCSD': cc.find_library('opencsd_c_api', required: get_option('opencsd')),
  'NCURSES': dependency('ncursesw', required: get_option('ncurses')),
}
foreach name, library : optional_libraries
  add_project_arguments('-DHAVE_@0@=@1@'.format(name, library.found().to_int()), language: 'c')
  libraries += library
endforeach

includes = include_directories('src', 'include')

subdir('src')
if get_option('tests')
  subdir('tests')
endif

if cli_sources.length() > 0
  perfatlas = executable('perfatlas', cli_sources, dependencies: core_dependency, install: true)
endif
