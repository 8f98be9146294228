"""Rows on Intel PT: the log of a real program's instructions, repeated and encoded by mkpt."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Measurement, Row, Skipped, output_blocks, run
from peers import PerfRow, Work, report_work, trace_work

INSTRUCTIONS = 200_000_000

LOG = """
objdump -d -w "$1" >"$0.listing"
steps=$(qemu-x86_64 -h | grep -Eo -m 1 '^-(one-insn-per-tb|singlestep)')
qemu-x86_64 "$steps" -d exec,nochain -D /dev/stdout "$1" | cut -d/ -f2 | uniq >"$0"
"""

RECORD = """
ROOT=$1 PATH=$2:$PATH
source "$ROOT/tests/programs/trace/pt.sh"
mkdir "$0" && cd "$0" && cp "$3" program && ln -s "$4.listing" listing
encode "repeat=$5" <"$4" && record_pt program && rm trace trace.padded
"""


def recording(inputs: Inputs, instructions: int) -> Path:
    if platform.machine() != "x86_64":
        raise Skipped("libipt is built for x86 only")
    source = ROOT / "bench/workloads/squeeze.c"
    flags = ["-O2", "-static", "-Wl,--build-id"]
    program = inputs.made("squeeze", lambda path: run(["gcc", *flags, "-o", path, source, "-lz"]))
    log = inputs.made("squeeze.log", lambda path: run(["bash", "-ec", LOG, path, program]))
    with open(log, "rb") as lines:
        repeat = max(1, round(inputs.scaled(instructions) / sum(1 for _ in lines)))
    inputs.tool("mkrec")
    arguments: Command = [ROOT, inputs.tool("mkpt").parent, program, log, str(repeat)]
    folder = inputs.made(f"pt-{repeat}", lambda path: run(["bash", "-c", RECORD, path, *arguments]))
    return folder / "perf.data"


def line_work(command: Command) -> Work:
    return {"samples": sum(block.count(b"\n") for block in output_blocks(command))}


def counted_work(command: Command) -> Work:
    """Rows differ, as perf keeps fewer callers."""
    return {"events": report_work(command)["events"]}


@dataclass(frozen=True)
class IntelPtRow:
    job: str
    work_of: Callable[[Command], Work]
    target: int
    instructions: int = INSTRUCTIONS

    def __call__(self, inputs: Inputs) -> Measurement:
        row = PerfRow(self.job, "pt", self.work_of, self.target)
        trace = recording(inputs, self.instructions)
        return partial(row.compare, inputs.perfatlas, inputs.perfs, trace)


ROWS: dict[str, Row] = {
    "pt-report": IntelPtRow("report --stdio", counted_work, 5),
    "pt-sparse": IntelPtRow("script --itrace=i1000000i", line_work, 5),
    # perf takes half a minute to print the branches of the whole.
    "pt-branches": IntelPtRow("script --itrace=b", trace_work, 10, INSTRUCTIONS // 8),
}
