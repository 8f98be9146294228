"""Rows on the share of CPU time that no second core can take over, found by profiling one."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from inputs import Inputs
from measure import Command, Measurement, Row, judge, output_of, run


def show_serial_share(perfatlas: Path, job: str, recording: Path, target: float) -> None:
    # One worker, so that no time goes to waiting for a lock.
    command: Command = [perfatlas, *job.split(), "--no-inline", "--jobs", "1", "-i", recording]
    run(command)  # or the feed would wait for the disk
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "perf.data")
        record: Command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", "999", "-o", profile]
        run([*record, "--call-graph", "dwarf,65528", "--", *command])
        stacks = output_of([perfatlas, "export", "--weight", "samples", "-i", profile])
    total = in_feed = outside = 0
    for line in stacks.splitlines():
        stack, _, count = line.rpartition(" ")
        functions = stack.split(";")
        total += int(count)
        in_feed += int(count) * ("feed_fill" in functions)
        outside += int(count) * ("feed_fill" not in functions and "team_run" not in functions)
    share = (in_feed + outside) / total
    print(f"  {job}: {in_feed / total:.1%} in the feed, {outside / total:.1%} outside the workers")
    sixteen = 1 / (share + (1 - share) / 16)
    judge(f"{share:.1%} serial (target {target:.0%}); 16 cores give {sixteen:.1f}", share <= target)


def many_cpus(inputs: Inputs) -> Path:
    """Rounds of 128 buffers, whose samples interleave in time."""

    def script() -> Iterator[str]:
        yield "recording cpus=128\ncomm name=busy\nmmap start=0x10000000 len=0x10000"
        for start in range(0, inputs.scaled(240) * 200_000, 200_000):
            for cpu in range(128):
                for time in range(start + 1000 + cpu, start + 201_000, 1000):
                    chain = ",".join(str(0x10000000 + time % n * 64) for n in (997, 61, 7, 3, 1))
                    place = f"cpu={cpu} tid={100 + cpu} time={1 + time / 1e6:.6f}"
                    yield f"sample {place} chain=user,{chain}"
            yield "round"

    entries = (f"{0x10000000 + number * 64:x} 40 function{number}" for number in range(1000))
    return inputs.written("cpus-128", script(), entries)


def serial_row(make: Callable[[Inputs], Path], target: float, inputs: Inputs) -> Measurement:
    recording = make(inputs)

    def measure_both() -> None:
        for job in "script", "report --stdio":
            show_serial_share(inputs.perfatlas, job, recording, target)

    return measure_both


def recorded_with(flag: str, inputs: Inputs) -> Path:
    seconds = str(306 * inputs.scale)  # ten times workload (a)
    flags = ["-g", "-c", "50000", flag]
    return inputs.record(f"a-x10{flag}.data", flags, [inputs.templates(), seconds])


ROWS: dict[str, Row] = {
    "serial-a": partial(serial_row, lambda inputs: inputs.recording("a", 10), 0.04),
    "serial-zstd": partial(serial_row, partial(recorded_with, "-z"), 0.10),
    "serial-threads": partial(serial_row, partial(recorded_with, "--threads"), 0.04),
    "serial-cpus": partial(serial_row, many_cpus, 0.04),
}
