subdir('render')

# Each folder imports only from those before it.
core_sources = files(
  'base/arena.c', 'base/array.c', 'base/bins.c', 'base/build_id.c', 'base/error.c', 'base/file.c',
  'base/intern.c', 'base/libarchive.c', 'base/lines.c', 'base/lock.c', 'base/memory.c',
  'base/merger.c', 'base/notes.c', 'base/ordered.c', 'base/reader.c', 'base/reason.c', 'base/sort.c',
  'base/spool.c', 'base/table.c', 'base/text.c', 'base/workers.c',

  'arch/arch.c', 'arch/arm.c', 'arch/arm64.c', 'arch/arm_code.c', 'arch/i386.c', 'arch/ppc64.c',
  'arch/riscv64.c', 'arch/s390x.c', 'arch/sparc64.c', 'arch/x86_64.c', 'arch/x86_code.c',

  'perfdata/container.c', 'perfdata/counters.c', 'perfdata/deferred.c', 'perfdata/event.c',
  'perfdata/event_names.c', 'perfdata/events.c', 'perfdata/features.c', 'perfdata/file_header.c',
  'perfdata/input.c', 'perfdata/losses.c', 'perfdata/order.c', 'perfdata/recording.c',
  'perfdata/sample.c', 'perfdata/sample_run.c', 'perfdata/side_band.c', 'perfdata/stream.c',
  'perfdata/window.c', 'perfdata/wrong_input.c',

  'space/backings.c', 'space/era.c', 'space/exits.c', 'space/history.c', 'space/regions.c',
  'space/space.c',

  'image/bpf_info.c', 'image/decompress.c', 'image/elf_image.c', 'image/elf_place.c',
  'image/elf_symbols.c', 'image/jit_map.c', 'image/jitdump.c', 'image/kallsyms.c', 'image/kcore.c',
  'image/kernel_elf.c', 'image/module_list.c', 'image/plt.c', 'image/range_index.c',
  'image/relocation.c', 'image/symbols.c',

  'debuginfo/code_ranges.c', 'debuginfo/companions.c', 'debuginfo/debug_info.c',
  'debuginfo/entry.c', 'debuginfo/form.c', 'debuginfo/functions.c', 'debuginfo/line_table.c',
  'debuginfo/unit.c',

  'locate/archive.c', 'locate/bundle.c', 'locate/confine.c', 'locate/debug_files.c',
  'locate/debuginfod.c', 'locate/host.c', 'locate/hunt.c', 'locate/kernel_files.c',
  'locate/live_core.c', 'locate/locate.c', 'locate/manifest.c', 'locate/path_history.c',
  'locate/process_files.c', 'locate/programs.c', 'locate/tarball.c', 'locate/vdso.c',

  'resolve/anonymous.c', 'resolve/binary.c', 'resolve/demangle.c', 'resolve/frame_store.c',
  'resolve/frame_table.c', 'resolve/hint.c', 'resolve/hinted_files.c', 'resolve/hints.c',
  'resolve/jit_dumps.c', 'resolve/jit_maps.c', 'resolve/kernel.c', 'resolve/kernel_bpf.c',
  'resolve/kernel_bytes.c', 'resolve/kernel_entries.c', 'resolve/kernel_image.c',
  'resolve/kernel_module.c', 'resolve/kernel_regions.c', 'resolve/kernel_symbols.c',
  'resolve/kernel_unmapped.c', 'resolve/lookup.c', 'resolve/object.c', 'resolve/remapped.c',
  'resolve/resolver.c', 'resolve/user_files.c',

  'trace/call_stack.c', 'trace/code_cache.c', 'trace/coresight.c', 'trace/coresight_elements.c',
  'trace/coresight_frames.c', 'trace/coresight_metadata.c', 'trace/coresight_scout.c',
  'trace/decoding.c', 'trace/etmv4_guard.c', 'trace/flow.c', 'trace/fragments.c', 'trace/gaps.c',
  'trace/itrace.c', 'trace/merge.c', 'trace/opencsd.c', 'trace/plan.c', 'trace/records.c',
  'trace/synthesis.c', 'trace/timeline.c', 'trace/trace.c',

  'unwind/cfi.c', 'unwind/cfi_program.c', 'unwind/epilogue.c', 'unwind/exidx.c',
  'unwind/expression.c', 'unwind/rule.c', 'unwind/site.c', 'unwind/site_store.c', 'unwind/stack.c',
  'unwind/tables.c', 'unwind/walk.c',

  'disasm/capstone.c', 'disasm/computed_branch.c', 'disasm/disasm.c', 'disasm/encoding.c',
  'disasm/llvm.c', 'disasm/objdump.c',

  'replay/dealer.c', 'replay/feed.c', 'replay/filter.c', 'replay/infer_arch.c', 'replay/namer.c',
  'replay/replay.c', 'replay/session.c', 'replay/tally.c', 'replay/warm_up.c',

  'profile/call_graph.c', 'profile/change.c', 'profile/combine.c', 'profile/counter.c',
  'profile/frame_cells.c', 'profile/frame_class.c', 'profile/histogram.c', 'profile/overflow.c',
  'profile/profile.c', 'profile/rare_rows.c', 'profile/recount.c', 'profile/row_order.c',
  'profile/sort_key.c',

  'annotate/annotate.c', 'annotate/code_notes.c', 'annotate/hot_functions.c', 'annotate/listing.c',
  'annotate/source_files.c', 'annotate/symbol_search.c', 'annotate/targets.c',

  'bundle/contents.c', 'bundle/core_copy.c', 'bundle/gather.c', 'bundle/strip.c', 'bundle/write.c',

  'render/annotation_json.c', 'render/annotation_text.c', 'render/attr.c', 'render/diff_text.c',
  'render/flame/flame.c', 'render/flame/page.c', 'render/flame/svg.c', 'render/folded.c',
  'render/graph_text.c', 'render/header.c', 'render/pprof/catalog.c', 'render/pprof/pprof.c',
  'render/report_columns.c', 'render/report_text.c', 'render/script/branches.c',
  'render/script/data_source.c', 'render/script/fields.c', 'render/script/frames.c',
  'render/script/machine_state.c', 'render/script/script.c', 'render/script/side_band.c',
  'render/script/tracepoint.c', 'render/sink.c', 'render/stats.c',

  'explain/address.c', 'explain/address_text.c', 'explain/facts.c', 'explain/maps.c',
  'explain/maps_text.c', 'explain/summary.c', 'explain/summary_text.c',
)

api_sources = files(
  'api/addresses.c', 'api/open.c', 'api/samples.c',
)

cli_sources = files(
  'cli/annotate.c', 'cli/browser/browser.c', 'cli/browser/code_view.c', 'cli/browser/console.c',
  'cli/browser/outline.c', 'cli/browser/outline_view.c', 'cli/browser/screen.c',
  'cli/browser/short_name.c', 'cli/browser/why.c', 'cli/browser/widgets.c', 'cli/buildid_list.c',
  'cli/commands.c', 'cli/completion.c', 'cli/diff.c', 'cli/evlist.c', 'cli/explain.c',
  'cli/export.c', 'cli/flags.c', 'cli/flamegraph.c', 'cli/graph_flag.c', 'cli/heap.c', 'cli/help.c',
  'cli/invocation.c', 'cli/load_profile.c', 'cli/main.c', 'cli/manual.c', 'cli/output.c',
  'cli/pack.c', 'cli/record.c', 'cli/report.c', 'cli/script.c', 'cli/shared_flags.c',
  'cli/terminal.c',
)

core = static_library('core', core_sources, render_generated,
  include_directories: includes, dependencies: libraries, gnu_symbol_visibility: 'hidden')
core_dependency = declare_dependency(link_with: core, include_directories: includes,
  dependencies: libraries)
