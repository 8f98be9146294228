"""The row of c2c, on a written recording: few machines that run benchmarks can sample loads."""

import random
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Measurement, Row, output_of, run
from peers import PerfRow, Work

SAMPLES = 600_000
THREADS = 8
HEAP, STACKS = 0x10000000, 0x7F0000000000
L1_HIT, RAM_HIT, HITM, STORE = 0x268100142, 0x1A68101042, 0x668800842, 0x5080144


def accesses(program: Path, samples: int) -> Iterator[str]:
    """A third each: a falsely shared array, the threads' stacks, and a heap of 64 MB."""
    lines = output_of(["nm", program]).splitlines()
    symbols = {name: int(address, 16) for address, _, name in map(str.split, lines)}
    fields = "ip,tid,time,cpu,addr,period,identifier,weight,data_src"
    yield f"recording cpus={THREADS}"
    yield f"event name=mem-loads type=4 fields={fields}"
    yield f"event name=mem-stores type=4 config=1 fields={fields}"
    yield f"feature id=14 body=u32:1,0,u64:1,1,string:0-{THREADS - 1}"
    yield "comm name=counters exec"
    yield f"load path={program} file={program}"
    yield f"mmap start={symbols['counters'] & ~0xFFF} len=0x2000 prot=r,w"
    yield f"mmap start={HEAP} len={64 << 20} prot=r,w path=[heap]"
    yield f"mmap start={STACKS} len={THREADS << 20} prot=r,w"
    for thread in range(THREADS):
        yield f"fork tid={101 + thread} ptid=100"
    chance = random.Random(1)
    for index in range(samples):
        thread = chance.randrange(THREADS)
        function, address, source = (
            ("count_hit", symbols["counters"] + 16 * thread, chance.choice([L1_HIT, HITM])),
            ("count_miss", STACKS + (thread << 20) + 8 * chance.randrange(64), L1_HIT),
            ("add_up", HEAP + 8 * chance.randrange(8 << 20), RAM_HIT),
        )[index % 3]
        load = f"data_src={source} weight={chance.randrange(30, 300)}"
        access = load if chance.randrange(2) else f"data_src={STORE} event=1"
        place = f"ip={symbols[function]} addr={address}"
        yield f"sample tid={101 + thread} cpu={thread} {place} {access}"
        if index % 10_000 == 0:
            yield "round"


def c2c_work(command: Command) -> Work:
    labels = ("Total records", "Load Local HITM", "Total Shared Cache Lines")
    figures = dict(re.findall(r"^  (\S.*?) +: +(\d+)$", output_of(command), re.MULTILINE))
    return {label.lower(): int(figures.get(label, 0)) for label in labels}


def c2c(inputs: Inputs) -> Measurement:
    source = ROOT / "tests/programs/memory/counters.c"
    flags = ["-g", "-O1", "-nostdlib", "-static", "-Wl,--build-id,-e,add_up"]
    program = inputs.made("counters", lambda path: run(["gcc", *flags, "-o", path, source]))
    recording = inputs.written("c2c", accesses(program, inputs.scaled(SAMPLES)))
    row = PerfRow("c2c report --stdio", "c2c", c2c_work, 10)
    return partial(row.compare, inputs.perfatlas, inputs.perfs, recording)


ROWS: dict[str, Row] = {"c2c": c2c}
