"""Rows on how time and memory grow: with length, cores, processes, mappings, JIT code and DWARF."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Failed, Job, Measurement, Row, Skipped, Timing
from measure import judge, measure, output_blocks, output_of, show

CODE_START = 0x10000000


def compare_lengths(perfatlas: Path, job: str, short: Path, long: Path) -> None:
    command: Command = [perfatlas, *job.split(), "-i"]
    jobs = [
        Job([*command, "-"], path) if path.suffix == ".pipe" else Job([*command, path])
        for path in (short, long)
    ]
    timings = measure(*jobs)
    for recording, timing in zip((short, long), timings):
        show(recording.name, timing, f"{job}, {recording.stat().st_size / 1e6:.0f} MB of input")
    time = timings[1].seconds / timings[0].seconds
    memory = timings[1].megabytes / timings[0].megabytes
    judge(f"{time:.1f} times the time (target 11)", time <= 11)
    judge(f"{memory:.2f} times the memory (target 2)", memory <= 2)


def length_row(job: str, workload: str, form: str, inputs: Inputs) -> Measurement:
    short, long = (inputs.recording(workload, length, form == "zstd") for length in (1, 10))
    if form == "pipe":
        short, long = inputs.pipe_form(short), inputs.pipe_form(long)
    return partial(compare_lengths, inputs.perfatlas, job, short, long)


def compare_cores(command: Command) -> None:
    first, second = (str(core) for core in sorted(os.sched_getaffinity(0)))
    apart = 'a=$1 b=$2; shift 2; taskset -c "$a" "$@" & taskset -c "$b" "$@" && wait $!'
    one, two, pair = measure(
        Job(["taskset", "-c", first, *command]),
        Job(["taskset", "-c", f"{first},{second}", *command]),
        Job(["sh", "-c", apart, "sh", first, second, *command]),
    )
    show("one core", one)
    show("two cores", two)
    ceiling = 2 * one.seconds / pair.seconds
    show("a run on each core", pair, f"so the machine's two cores do {ceiling:.2f} times one")
    speedup = one.seconds / two.seconds
    judge(f"{speedup:.2f} times as fast on two (target 1.6)", speedup >= 1.6)
    serial = min(max(2 / speedup - 1, 0), 1)
    sixteen = 1 / (serial + (1 - serial) / 16)
    print(f"  serial share {serial:.0%}; by Amdahl's law, 16 cores give {sixteen:.1f} times one")


def cores_row(job: str, workload: str, inputs: Inputs) -> Measurement:
    if len(os.sched_getaffinity(0)) < 2:
        raise Skipped("there is only one core")
    recording = inputs.recording(workload)
    return partial(compare_cores, [inputs.perfatlas, *job.split(), "-i", recording])


def scattered(count: int) -> Iterator[int]:
    """Each number below `count`, in no helpful order."""
    large_prime = 2654435761
    return (number * large_prime % count for number in range(count))


def many_processes(inputs: Inputs, count: int) -> Path:
    def script() -> Iterator[str]:
        yield "comm name=parent exec"
        for pid in range(1000, 1000 + count):
            yield f"fork pid={pid} ppid=100"
            yield f"comm pid={pid} name=child{pid % 100} exec"
            yield f"load pid={pid} path={inputs.folder}/templates base={pid << 24}"
            yield f"sample pid={pid} ip={pid << 24}+{0x10000 + pid % 0x1000}"
            yield f"exit pid={pid}\nround"

    inputs.templates()
    return inputs.written(f"processes-{count}", script())


def many_mappings(inputs: Inputs, count: int) -> Path:
    def script() -> Iterator[str]:
        for number in scattered(count):
            start = CODE_START + number * 0x2000
            yield f"mmap start={start} path=/absent/library{number}.so"
            yield f"sample ip={start}\nround"

    return inputs.written(f"mappings-{count}", script())


def many_jit_entries(inputs: Inputs, count: int) -> Path:
    def script() -> Iterator[str]:
        yield f"mmap start={CODE_START} len={count * 64}"
        yield from (f"sample ip={CODE_START + number * 640}" for number in scattered(count // 10))

    entries = (f"{CODE_START + number * 64:x} 40 function{number}" for number in scattered(count))
    return inputs.written(f"jit-{count}", script(), entries)


def compare_counts(perfatlas: Path, recordings: dict[int, Path]) -> None:
    for job in ("script", "report --stdio"):
        jobs = [Job([perfatlas, *job.split(), "-i", path]) for path in recordings.values()]
        timings = measure(*jobs)
        for count, timing in zip(recordings, timings):
            show(f"{count:,}", timing, job)
        growth = timings[1].seconds / timings[0].seconds
        judge(f"{growth:.1f} times the time (target 20; quadratic is 100)", growth <= 20)


def count_row(make: Callable[[Inputs, int], Path], size: int, inputs: Inputs) -> Measurement:
    counts = (inputs.scaled(size // 10), inputs.scaled(size))
    recordings = {count: make(inputs, count) for count in counts}
    return partial(compare_counts, inputs.perfatlas, recordings)


def time_start_up(perfatlas: Path, local: Path) -> None:
    demo = ROOT / "tests/fixtures/demo"
    recordings: dict[str, Command] = {
        "the demo recording": [demo / "perf.data", "--buildid-dir", demo / "buildid-cache"],
        "ls -lR on this machine": [local],
    }
    for name, arguments in recordings.items():
        [timing] = measure(Job([perfatlas, "report", "--stdio", "-i", *arguments]))
        show(name, timing, "report --stdio")
        judge(f"{timing.seconds * 1000:.0f} ms (target 50)", timing.seconds <= 0.05)


def start_up_row(inputs: Inputs) -> Measurement:
    local = inputs.record("small.data", ["-g"], ["ls", "-lR", "/usr/include"])
    return partial(time_start_up, inputs.perfatlas, local)


def compare_with_symbolizer(perfatlas: Path, program: Path, recording: Path) -> Timing:
    script: Command = [perfatlas, "script", "-i", recording, "--dsos", program, "-F", "ip,srcline"]
    ours = dict(re.findall(r"^ *([0-9a-f]+) *\n? +\S*:(\d+)", output_of(script), re.MULTILINE))
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"0x{address}\n" for address in ours)
        file.flush()
        addresses = Path(file.name)
        symbolizer: Command = ["llvm-symbolizer", "--obj", program]
        answers = b"".join(output_blocks(symbolizer, addresses)).decode().split("\n\n")
        lines = [answer.split("\n")[1].split(":")[-2] for answer in answers if answer]
        agreeing = sum(a == b for a, b in zip(ours.values(), lines))
        if agreeing < 0.99 * len(ours) or not ours:
            raise Failed(f"llvm-symbolizer agrees on only {agreeing} of {len(ours)} addresses")
        timing, theirs = measure(Job(script), Job(symbolizer, addresses))
        show("perfatlas", timing, f"{program.name}, {program.stat().st_size / 1e6:.0f} MB")
        show("llvm-symbolizer", theirs, f"{len(ours):,} addresses")
    return timing


def compare_units(perfatlas: Path, recordings: dict[Path, Path]) -> None:
    small, large, _ = (compare_with_symbolizer(perfatlas, *pair) for pair in recordings.items())
    growth = large.seconds / small.seconds
    judge(f"{growth:.1f} times the time with units that no sample touches (target 2)", growth <= 2)


def large_dwarf_row(inputs: Inputs) -> Measurement:
    programs = [inputs.program_with_units(count) for count in (1, 1 + inputs.scaled(59))]
    programs.append(inputs.with_compressed_dwarf(programs[-1]))
    recordings = {
        program: inputs.record(f"{program.name}.data", ["-N"], [program, "2"])
        for program in programs
    }
    return partial(compare_units, inputs.perfatlas, recordings)


ROWS: dict[str, Row] = {
    "long-script-a": partial(length_row, "script --no-inline", "a", "file"),
    "long-report-a": partial(length_row, "report --stdio --no-inline", "a", "file"),
    "long-pipe-a": partial(length_row, "script --no-inline", "a", "pipe"),
    "long-script-b": partial(length_row, "script --no-inline", "b", "file"),
    "long-report-b": partial(length_row, "report --stdio --no-inline", "b", "file"),
    "long-folded-b": partial(length_row, "export --format folded --no-inline", "b", "file"),
    "long-pipe-b": partial(length_row, "report --stdio --no-inline", "b", "pipe"),
    "long-script-c": partial(length_row, "script --no-inline", "c", "file"),
    "long-pipe-c": partial(length_row, "script --no-inline", "c", "pipe"),
    "long-zstd-c": partial(length_row, "script --no-inline", "c", "zstd"),
    "cores-a": partial(cores_row, "script --no-inline", "a"),
    "cores-c": partial(cores_row, "script --no-inline", "c"),
    "cores-inline-c": partial(cores_row, "script --inline", "c"),
    "processes": partial(count_row, many_processes, 100_000),
    "mappings": partial(count_row, many_mappings, 60_000),
    "jit": partial(count_row, many_jit_entries, 1_000_000),
    "start-up": start_up_row,
    "large-dwarf": large_dwarf_row,
}
