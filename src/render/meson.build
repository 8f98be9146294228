render_generated = []


if import('fs').exists('pprof/meson.build')
  subdir('pprof')
endif
