core_sources += files(
  'annotation_json.c',
  'annotation_text.c',
  'attr.c',
  'branch_cycles.c',
  'c2c_summary.c',
  'c2c_text.c',
  'calls/durations.c',
  'calls/slices.c',
  'diff_text.c',
  'flame/flame.c',
  'flame/page.c',
  'flame/page_cells.c',
  'flame/page_code.c',
  'flame/svg.c',
  'folded.c',
  'graph_text.c',
  'header.c',
  'pprof/catalog.c',
  'pprof/pprof.c',
  'report_columns.c',
  'report_text.c',
  'sched/latency.c',
  'sched/reader.c',
  'sched/timehist.c',
  'script/branch_blocks.c',
  'script/branch_code.c',
  'script/branches.c',
  'script/dump.c',
  'script/fields.c',
  'script/frames.c',
  'script/machine_state.c',
  'script/record_text.c',
  'script/repeated_lines.c',
  'script/script.c',
  'script/side_band.c',
  'script/source_code.c',
  'script/times.c',
  'sql_text.c',
  'stats.c',
  'table_text.c',
  'text_writer.c',
  'timeline/firefox.c',
  'timeline/trace_json.c',
  'timeline/tracks.c',
  'trace_events.c',
)

output_generated = []

# The scripts are joined in this order.
flame_page = {
  'html': ['page.html'],
  'style': ['page.css'],
  'script': ['data.js', 'format.js', 'tree.js', 'cells.js', 'boxes.js', 'search.js', 'address.js',
             'colours.js', 'graph.js', 'summary.js', 'table.js', 'listing.js', 'code.js',
             'threads.js', 'timeline.js', 'tracks.js', 'waits.js', 'app.js', 'time_controls.js',
             'controls.js'],
}
foreach part, names : flame_page
  inputs = []
  foreach name : names
    inputs += 'flame' / 'page' / name
  endforeach
  output_generated += custom_target(output: 'flame_page_@0@.c'.format(part), input: inputs,
    command: [find_program('embed.sh'), 'flame_page_' + part, '@INPUT@'], capture: true)
endforeach

subdir('pprof')

# The linters need the generated headers before anything is built.
alias_target('generated', output_generated)
