render_generated = []

# The scripts are joined in this order.
flame_page = {
  'html': ['page.html'],
  'style': ['page.css'],
  'script': ['data.js', 'tree.js', 'format.js', 'colours.js', 'graph.js', 'summary.js', 'table.js',
             'code.js', 'threads.js', 'app.js', 'controls.js'],
}
foreach part, names : flame_page
  inputs = []
  foreach name : names
    inputs += 'flame' / 'page' / name
  endforeach
  render_generated += custom_target(output: 'flame_page_@0@.c'.format(part), input: inputs,
    command: [find_program('embed.sh'), 'flame_page_' + part, '@INPUT@'], capture: true)
endforeach

subdir('pprof')

# The linters need the generated headers before anything is built.
alias_target('generated', render_generated)
