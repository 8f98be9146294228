"""Runs commands, times them, and prints the figures."""

import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from inputs import Inputs

Command = list[str | Path]
# A row makes its inputs, and returns the function that measures it.
Measurement = Callable[[], None]
Row = Callable[["Inputs"], Measurement]

# A command is repeated until it has had this many runs or seconds.
ENOUGH_RUNS = 9
ENOUGH_SECONDS = 6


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
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
        ["cat", source or "/dev/null"], stdout=subprocess.PIPE
    ) as feeder:
        try:
            process = subprocess.Popen(command, stdin=feeder.stdout, stdout=output, stderr=errors)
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


def measure(command: Command, source: Path | None = None) -> Timing:
    """The caller has warmed the cache."""
    times: list[float] = []
    kilobytes = 0
    # A child of this interpreter would inherit its peak, so GNU time stands in between.
    with tempfile.NamedTemporaryFile("r") as peak:
        while len(times) < ENOUGH_RUNS and sum(times) < ENOUGH_SECONDS:
            start = time.perf_counter()
            run(["time", "-f", "%M", "-o", peak.name, *command], source)
            times.append(time.perf_counter() - start)
            kilobytes = max(kilobytes, int(Path(peak.name).read_text()))
    return Timing(statistics.median(times), kilobytes / 1024)


def warm_and_measure(command: Command, source: Path | None = None) -> Timing:
    run(command, source)
    return measure(command, source)


def show(label: str, timing: Timing, remark: str = "") -> None:
    line = f"  {label:<22}{timing.seconds:8.3f} s{timing.megabytes:7.0f} MB   {remark}"
    print(line.rstrip(), flush=True)


def judge(claim: str, holds: bool) -> None:
    print(f"  {'ok    ' if holds else 'MISSED'} {claim}", flush=True)
