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
  '-Wno-missing-field-initializers', cc.get_supported_arguments('-Wno-format-truncation'),
  language: 'c')

# Only their headers are used: libarchive and these two optional ones are loaded on demand.
headers_only = {'compile_args': true, 'includes': true}
capstone = dependency('capstone', required: get_option('capstone'), include_type: 'system')
opencsd = cc.find_library('opencsd_c_api', required: get_option('opencsd'))
# Distributions build libipt only for x86.
wants_libipt = host_machine.cpu_family().startswith('x86') ? get_option('libipt') : false
libipt = cc.find_library('ipt', has_headers: 'intel-pt.h', required: wants_libipt)

libraries = [
  dependency('threads'),
  dependency('libdw').partial_dependency(kwargs: headers_only), # for dwarf.h
  dependency('libzstd'),
  dependency('libxxhash'),
  dependency('libarchive').partial_dependency(kwargs: headers_only),
  dependency('jansson'),
  dependency('libprotobuf-c'),
  dependency('zlib'),
  dependency('libdeflate'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# Each defines HAVE_<NAME> as 1 or 0.
optional_libraries = {
  'TRACEEVENT': dependency('libtraceevent', required: get_option('traceevent'), include_type: 'system'),
  'CAPSTONE': capstone.partial_dependency(kwargs: headers_only),
  'OPENCSD': opencsd.partial_dependency(kwargs: headers_only),
  'LIBIPT': libipt.partial_dependency(kwargs: headers_only),
  'NCURSES': dependency('ncursesw', required: get_option('ncurses')),
}
foreach name, library : optional_libraries
  add_project_arguments('-DHAVE_@0@=@1@'.format(name, library.found().to_int()), language: 'c')
  libraries += library
endforeach

includes = include_directories('src', 'include')

subdir('src')

perfatlas = executable('perfatlas', cli_sources, dependencies: core_dependency, install: true)

version_script = 'src/api/perfatlas.map'
libperfatlas = shared_library('perfatlas', api_sources,
  dependencies: core_dependency,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / version_script, '-Wl,--gc-sections'],
  link_depends: version_script,
  version: meson.project_version(),
  soversion: 0,
  install: true)

install_headers('include/perfatlas.h')
import('pkgconfig').generate(
  name: 'perfatlas',
  description: 'Names, instructions and call stacks for Linux perf recordings',
  libraries: ['-L${libdir}', '-lperfatlas'])
meson.add_install_script('scripts/install-manual', perfatlas, get_option('mandir'),
  'share/bash-completion/completions', get_option('zsh_completion_dir'))

if get_option('tests')
  subdir('tests')
endif
