cli_sources += files(
  'browser.c',
  'c2c_browser.c',
  'code_view.c',
  'console.c',
  'outline.c',
  'outline_view.c',
  'screen.c',
  'short_name.c',
  'terminal.c',
  'why.c',
  'widgets.c',
)
