"""Rows on programs that are not ours, and on jobs that take perf several commands."""

import tempfile
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Failed, Job, Measurement, Row, Skipped
from measure import judge, measure, run, show, time_once
from peers import check_same_work, describe, report_work, script_work

TARGET = 20
WORKLOADS = ROOT / "bench/workloads"


def compare_scripts(perfatlas: Path, perf: str, recording: Path) -> None:
    job: Command = ["script", "--inline", "-i", recording]
    our_work = script_work([perfatlas, *job])
    [ours] = measure(Job([perfatlas, *job]))
    show("perfatlas", ours, describe(our_work))
    # perf takes long, so its one run is both timed and counted.
    with tempfile.NamedTemporaryFile() as text:
        theirs = time_once(Job(["sh", "-c", 'perf "$@" >"$0"', text.name, *job]))
        # Where the copy of the stack ends, perf adds a frame that is none.
        their_work = script_work(["grep", "-v", "ffffffffffffffff ", text.name])
    check_same_work(our_work, perf, their_work)
    show(perf, theirs, describe(their_work))
    ratio = theirs.seconds / ours.seconds
    judge(f"{ratio:.1f} times as fast as {perf} (target {TARGET})", ratio >= TARGET)


def ceph_row(inputs: Inputs) -> Measurement:
    try:
        run(["dpkg-query", "--listfiles", "librados2-dbg"])
    except Failed as reason:
        raise Skipped("librados2-dbg is not installed") from reason
    workload: Command = ["python3", WORKLOADS / "configure_ceph.py", str(2 * inputs.scale)]
    recording = inputs.record("ceph.data", ["-c", "1000000", "--call-graph", "dwarf"], workload)
    return partial(compare_scripts, inputs.perfatlas, next(iter(inputs.perfs)), recording)


def compare_jitdump(perfatlas: Path, perfs: dict[str, str], recording: Path) -> None:
    job = ["report", "--stdio", "--no-inline", "--no-children", "-g", "none", "-i"]
    both = 'perf=$0 input=$1; shift; "$perf" inject --jit -i "$input" -o "$input.jit" && '
    both += '"$perf" "$@" "$input.jit"'
    commands: dict[str, Command] = {"perfatlas": [perfatlas, *job, recording]}
    commands |= {name: ["sh", "-c", both, perf, recording, *job] for name, perf in perfs.items()}
    work = {name: report_work(command) for name, command in commands.items()}
    for name in perfs:
        check_same_work(work["perfatlas"], name, work[name])
    timings = measure(*map(Job, commands.values()), are_warm=True)
    for name, timing in zip(commands, timings):
        show(name, timing, describe(work[name]))
    ratio = min(timing.seconds for timing in timings[1:]) / timings[0].seconds
    judge(f"{ratio:.1f} times as fast as inject and report (target {TARGET})", ratio >= TARGET)


def node_row(inputs: Inputs) -> Measurement:
    folder = inputs.made("node", Path.mkdir)
    node: Command = ["env", "-C", folder, "node", "--perf-prof", WORKLOADS / "compile.js"]
    flags = ["-g", "-k", "mono", "-c", "250000"]
    recording = inputs.record("node/perf.data", flags, [*node, str(0.5 * inputs.scale)])
    return partial(compare_jitdump, inputs.perfatlas, inputs.perfs, recording)


def compare_pictures(perfatlas: Path, perfs: dict[str, str], samply: str, recording: Path) -> None:
    """The peers' pages have no code in them, and ours has: so both with and without."""
    with tempfile.TemporaryDirectory() as folder:
        draw: Command = [perfatlas, "flamegraph", "-i", recording, "-o", Path(folder, "page.html")]
        convert: Command = [samply, "import", "--save-only", "--unstable-presymbolicate"]
        whole, bare, of_samply, *scripts = measure(
            Job(draw),
            Job([*draw, "--no-inline", "--no-annotate"]),
            Job([*convert, "-o", Path(folder, "profile.json"), recording]),
            *(Job([perf, "script", "--no-inline", "-i", recording]) for perf in perfs.values()),
        )
    show("perfatlas", whole, "with inlined calls and code")
    show("perfatlas", bare, "--no-inline --no-annotate")
    show("samply", of_samply)
    for name, timing in zip(perfs, scripts):
        show(name, timing, "script alone, without the FlameGraph scripts that would read it")
    peers = {"samply": of_samply.seconds, "perf script": min(each.seconds for each in scripts)}
    for name, seconds in peers.items():
        ratio = seconds / bare.seconds
        judge(f"{ratio:.1f} times as fast as {name} (target {TARGET})", ratio >= TARGET)


def flamegraph_row(inputs: Inputs) -> Measurement:
    recording = inputs.recording("a")
    return partial(compare_pictures, inputs.perfatlas, inputs.perfs, inputs.samply(), recording)


ROWS: dict[str, Row] = {"ceph": ceph_row, "node": node_row, "flamegraph-a": flamegraph_row}
