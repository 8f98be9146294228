"""Runs commands, times them, and prints the figures."""

import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from inputs import Inputs

Command = list[str | Path]
# A row makes its inputs, and returns the function that measures it.
Measurement = Callable[[], None]
Row: TypeAlias = Callable[["Inputs"], Measurement]

# Commands take turns until each has had the most runs, or the fewest and time is up.
FEWEST_RUNS = 3
MOST_RUNS = 21
ENOUGH_SECONDS = 8


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


@contextmanager
def started(command: Command, source: Path | None, output: int) -> Iterator[IO[bytes] | None]:
    """Yields the command's output, and then waits for success. `source` reaches it by a pipe."""
    with tempfile.TemporaryFile() as errors, ExitStack() as feeding:
        feed: IO[bytes] | int | None = subprocess.DEVNULL
        if source:
            feeder = subprocess.Popen(["cat", source], stdout=subprocess.PIPE)
            feed = feeding.enter_context(feeder).stdout
        try:
            process = subprocess.Popen(command, stdin=feed, stdout=output, stderr=errors)
        except OSError as error:
            raise Failed(f"cannot run {command[0]}: {error.strerror}") from error
        with process:
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            message = errors.read().decode(errors="replace")[-2000:]
            raise Failed(f"{shlex.join(map(str, command))}\n{message}")


def run(command: Command, source: Path | None = None) -> None:
    with started(command, source, subprocess.DEVNULL):
        pass


def output_blocks(command: Command, source: Path | None = None) -> Iterator[bytes]:
    """The output in large pieces, each of whole lines."""
    with started(command, source, subprocess.PIPE) as output:
        assert output
        while block := output.read(1 << 20):
            yield block + output.readline()


def output_of(command: Command, source: Path | None = None) -> str:
    return b"".join(output_blocks(command, source)).decode(errors="replace")


@dataclass(frozen=True)
class Job:
    command: Command
    source: Path | None = None


def time_once(job: Job) -> Timing:
    # A child of this interpreter would inherit its peak, so GNU time stands in between.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        run(["time", "-f", "%M", "-o", peak.name, *job.command], job.source)
        return Timing(time.perf_counter() - start, int(peak.read()) / 1024)


def measure(*jobs: Job, are_warm: bool = False) -> list[Timing]:
    """The jobs take turns, so that a machine whose speed drifts is the same machine for each."""
    runs: list[list[Timing]] = [[] for _ in jobs]
    for job in () if are_warm else jobs:
        run(job.command, job.source)
    deadline = time.perf_counter() + ENOUGH_SECONDS
    while len(runs[0]) < (MOST_RUNS if time.perf_counter() < deadline else FEWEST_RUNS):
        for job, timings in zip(jobs, runs):
            timings.append(time_once(job))
    return [
        Timing(
            statistics.median(timing.seconds for timing in timings),
            max(timing.megabytes for timing in timings),
        )
        for timings in runs
    ]


def show(label: str, timing: Timing, remark: str = "") -> None:
    line = f"  {label:<22}{timing.seconds:8.3f} s{timing.megabytes:7.0f} MB   {remark}"
    print(line.rstrip(), flush=True)


def judge(claim: str, holds: bool) -> None:
    print(f"  {'ok    ' if holds else 'MISSED'} {claim}", flush=True)
