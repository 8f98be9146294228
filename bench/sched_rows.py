"""Rows on a recording of a million context switches."""

import os
import re
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Failed, Job, Measurement, Row, Skipped
from measure import judge, measure, output_blocks, run, show, time_once

SWITCHES = 1_000_000


def recording(inputs: Inputs, switches: int) -> Path:
    """Two threads on one CPU, where each round trip of a byte is two switches."""
    if os.geteuid() != 0:
        raise Skipped("recording the scheduler needs root")
    source = ROOT / "tests/programs/waits/waits.c"
    program = inputs.made("waits", lambda path: run(["gcc", "-O1", "-pthread", "-o", path, source]))
    core = str(min(os.sched_getaffinity(0)))
    workload: Command = ["taskset", "-c", core, program, "pipe", str(inputs.scaled(switches // 2))]
    return inputs.made(
        f"sched-{switches}.data",
        lambda path: run(["perf", "sched", "record", "-m", "8M", "-o", path, "--", *workload]),
    )


def count_switches(command: Command) -> int:
    return sum(len(re.findall(rb" \[\d{4}\] ", block)) for block in output_blocks(command))


def compare_timehist(perfatlas: Path, perfs: dict[str, str], path: Path) -> None:
    programs: dict[str, str | Path] = {"perfatlas": perfatlas, **perfs}
    jobs = [Job([program, "sched", "timehist", "-i", path]) for program in programs.values()]
    counts = [count_switches(job.command) for job in jobs]
    if len(set(counts)) > 1:
        raise Failed(f"the numbers of switches differ: {dict(zip(programs, counts))}")
    timings = measure(*jobs, are_warm=True)
    for name, timing in zip(programs, timings):
        show(name, timing, f"{counts[0]:,} switches")
    ratio = min(timing.seconds for timing in timings[1:]) / timings[0].seconds
    judge(f"{ratio:.1f} times as fast as the faster perf (target 5)", ratio >= 5)


def timehist_row(inputs: Inputs) -> Measurement:
    return partial(compare_timehist, inputs.perfatlas, inputs.perfs, recording(inputs, SWITCHES))


def compare_memory(perfatlas: Path, short: Path, long: Path) -> None:
    for job in ("sched timehist", "sched latency", "report --stdio --event wall"):
        few, many = (
            time_once(Job([perfatlas, *job.split(), "-i", path])) for path in (short, long)
        )
        show(short.name, few, job)
        show(long.name, many, job)
        growth = many.megabytes / few.megabytes
        judge(f"{growth:.2f} times the memory (target 2)", growth <= 2)


def memory_row(inputs: Inputs) -> Measurement:
    short, long = (recording(inputs, switches) for switches in (SWITCHES // 10, SWITCHES))
    return partial(compare_memory, inputs.perfatlas, short, long)


ROWS: dict[str, Row] = {"sched-timehist": timehist_row, "sched-memory": memory_row}
