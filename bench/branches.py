"""The row of brstackinsn, on a written recording: few machines that run benchmarks have LBR."""

import random
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inputs import Inputs
from measure import Command, Measurement, Row, output_blocks, output_of, run
from peers import PerfRow, Work

SAMPLES = 40_000
ENTRIES = 32
FUNCTIONS, BLOCKS = 200, 10
PLAIN = ("add %rsi, %rax", "mov 8(%rdi), %rdx", "imul $40503, %eax", "movsd %xmm0, -32(%rbp)")
PREDICTED = 2


def assembly() -> str:
    """Each block runs from sN to its indirect jump at eN, and has about five instructions."""
    chance = random.Random(1)
    lines = [".globl f0"]
    for function in range(FUNCTIONS):
        lines += [f".type f{function}, @function", f"f{function}:"]
        for block in range(function * BLOCKS, (function + 1) * BLOCKS):
            plain = chance.choices(PLAIN, k=chance.randrange(9))
            lines += [f"s{block}:", *plain, f"e{block}: jmp *%rcx"]
        lines.append(f".size f{function}, . - f{function}")
    return "\n".join(lines) + "\n"


def build(path: Path) -> None:
    source = path.with_suffix(".s")
    source.write_text(assembly())
    marked = f"{path}.marked"
    run(["gcc", "-nostdlib", "-static", "-Wl,--build-id,-e,f0", "-o", marked, source])
    run(["strip", "--wildcard", "--keep-symbol=f*", "-o", path, marked])


def walks(program: Path, samples: int) -> Iterator[str]:
    """Four branches in five stay within their function."""
    table = output_of(["nm", f"{program}.marked"]).splitlines()
    at = {name: int(address, 16) for address, _, name in map(str.split, table)}
    yield "event name=cycles type=0 fields=ip,tid,time,period,branches"
    yield "comm name=blocks exec"
    yield f"load path={program} file={program}"
    chance = random.Random(1)
    block = 0
    for index in range(samples):
        entries = []
        for _ in range(ENTRIES):
            function = block // BLOCKS if chance.randrange(5) else chance.randrange(FUNCTIONS)
            source, block = block, function * BLOCKS + chance.randrange(BLOCKS)
            flags = chance.randrange(1, 20) << 4 | PREDICTED
            entries.append(f"{at[f'e{source}']}/{at[f's{block}']}/{flags}")
        yield f"sample ip={at[f's{block}']} branches={','.join(reversed(entries))}"
        if index % 1000 == 0:
            yield "round"


def instruction_work(command: Command) -> Work:
    pattern = re.compile(rb"\n\t[0-9a-f]{16}\t")
    blocks = output_blocks(command)
    return {"instructions": sum(len(pattern.findall(b"\n" + block)) for block in blocks)}


def brstackinsn(inputs: Inputs) -> Measurement:
    program = inputs.made("blocks", build)
    recording = inputs.written("brstackinsn", walks(program, inputs.scaled(SAMPLES)))
    row = PerfRow("script -F ip,brstackinsn", "brstackinsn", instruction_work, 10)
    return partial(row.compare, inputs.perfatlas, inputs.perfs, recording)


ROWS: dict[str, Row] = {"brstackinsn": brstackinsn}
