"""Rows that time one job beside perf or samply, once both sides are seen to do the same work."""

import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from inputs import Inputs
from measure import Command, Failed, Job, Measurement, Row
from measure import judge, measure, output_blocks, output_of, run, show

Work = dict[str, int]

# The least share of a peer's count that ours must reach; other counts must be equal. The size of
# the text is only shown, since perf 7.3 adds parameter lists to C++ names.
LEAST_SHARE = {"frames": 0.97, "MB": 0, "named rows": 0.97, "branches": 0.999}


def script_work(command: Command, source: Path | None = None) -> Work:
    size = lines = frames = 0
    for block in output_blocks(command, source):
        size += len(block)
        lines += block.count(b"\n")
        frames += block.count(b"\n\t") + block.startswith(b"\t")
    # A sample is a heading, its frames and a blank line.
    return {"samples": (lines - frames) // 2, "frames": frames, "MB": size // 10**6}


def trace_work(command: Command) -> Work:
    return {"branches": sum(block.count(b"=>") for block in output_blocks(command))}


def report_work(command: Command) -> Work:
    work = {"events": 0, "named rows": 0}
    for block in output_blocks(command):
        work["events"] += sum(map(int, re.findall(rb"# Event count \(approx.\): (\d+)", block)))
        work["named rows"] += len(re.findall(rb" \[[.k]\] (?!0x|0000|\[unknown)", block))
    return work


def describe(work: Work) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in work.items())


def check_same_work(ours: Work, peer: str, theirs: Work) -> None:
    for what, count in theirs.items():
        share = LEAST_SHARE.get(what)
        enough = ours[what] == count if share is None else ours[what] >= count * share
        if not enough or not any(theirs.values()):
            raise Failed(f"perfatlas gave {describe(ours)}, but {peer} gave {describe(theirs)}")


def show_floor(recording: Path) -> None:
    size = f"{recording.stat().st_size / 1e6:.0f} MB of input"
    show("cat", measure(Job(["cat", recording]))[0], size)


@dataclass(frozen=True)
class PerfRow:
    job: str
    workload: str
    work_of: Callable[[Command], Work]
    target: int
    only_system_perf: bool = False

    def __call__(self, inputs: Inputs) -> Measurement:
        recording = inputs.trace() if self.workload == "trace" else inputs.recording(self.workload)
        perfs = list(inputs.perfs.items())[: 1 if self.only_system_perf else None]
        return partial(self.compare, inputs.perfatlas, dict(perfs), recording)

    def compare(self, perfatlas: Path, perfs: dict[str, str], recording: Path) -> None:
        arguments: Command = [*self.job.split(), "-i", recording]
        print(f"  {self.job} -i {recording.name}")
        our_work = self.work_of([perfatlas, *arguments])
        their_work = {name: self.work_of([perf, *arguments]) for name, perf in perfs.items()}
        for name, work in their_work.items():
            check_same_work(our_work, name, work)

        show_floor(recording)
        programs: Command = [perfatlas, *perfs.values()]
        jobs = [Job([program, *arguments]) for program in programs]
        ours, *others = measure(*jobs, are_warm=True)
        show("perfatlas", ours, describe(our_work))
        theirs = dict(zip(perfs, others))
        for name, timing in theirs.items():
            show(name, timing, describe(their_work[name]))
        faster = min(theirs, key=lambda name: theirs[name].seconds)
        ratio = theirs[faster].seconds / ours.seconds
        judge(f"{ratio:.1f} times as fast as {faster} (target {self.target})", ratio >= self.target)
        least = min(timing.megabytes for timing in theirs.values())
        judge(f"{ours.megabytes / least:.2f} of perf's memory (target 1)", ours.megabytes < least)


def compare_with_samply(perfatlas: Path, samply: str, recording: Path, target: int) -> None:
    export: Command = [perfatlas, "export", "--format", "folded", "--no-inline", "-i", recording]
    print(f"  export --format folded --no-inline -i {recording.name}")
    lines = output_of([*export, "--weight", "samples"]).splitlines()
    our_work = {"samples": sum(int(line.rpartition(" ")[2]) for line in lines)}
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.json")
        command: Command = [samply, "import", "--save-only", "--unstable-presymbolicate"]
        command += ["-o", profile, recording]
        run(command)
        threads = json.loads(profile.read_text())["threads"]
        their_work = {"samples": sum(thread["samples"]["length"] for thread in threads)}
        check_same_work(our_work, "samply", their_work)

        show_floor(recording)
        ours, theirs = measure(Job(export), Job(command))
        show("perfatlas", ours, describe(our_work))
        show("samply", theirs, describe(their_work))
    ratio = theirs.seconds / ours.seconds
    judge(f"{ratio:.1f} times as fast as samply (target {target})", ratio >= target)


def samply_row(workload: str, target: int, inputs: Inputs) -> Measurement:
    samply = inputs.samply()
    recording = inputs.recording(workload)
    return partial(compare_with_samply, inputs.perfatlas, samply, recording, target)


ROWS: dict[str, Row] = {
    "flat-a": PerfRow("report --stdio --no-inline --no-children -g none", "a", report_work, 13),
    "report-a": PerfRow("report --stdio --no-inline", "a", report_work, 35),
    "script-a": PerfRow("script --no-inline", "a", script_work, 25),
    "report-b": PerfRow("report --stdio --no-inline", "b", report_work, 20),
    "script-c": PerfRow("script --no-inline", "c", script_work, 25),
    # perf 7.3 prints few inline frames, and so does less work.
    "inline-c": PerfRow("script --inline", "c", script_work, 110, only_system_perf=True),
    "folded-a": partial(samply_row, "a", 12),
    "folded-b": partial(samply_row, "b", 15),
    "folded-c": partial(samply_row, "c", 7),
    "trace": PerfRow("script --itrace=b", "trace", trace_work, 8),
}
