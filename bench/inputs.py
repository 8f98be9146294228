"""The benchmark's programs and recordings, each made once and kept."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from measure import Command, Failed, Skipped, output_of, run

ROOT = Path(__file__).resolve().parent.parent
TEMPLATES = ROOT / "bench/workloads/templates.cpp"

# Nanoseconds between samples, and the number of samples.
FRAME_POINTER_SAMPLING = (50_000, 612_000)
DWARF_SAMPLING = (250_000, 39_000)


class Inputs:
    def __init__(self) -> None:
        self.perfatlas = Path(os.environ.get("PERFATLAS", ROOT / "build/perfatlas")).resolve()
        self.folder = Path(os.environ.get("BENCH_DIR", ROOT / "build/bench")).resolve()
        self.scale = float(os.environ.get("BENCH_SCALE", 1))
        self.folder.mkdir(parents=True, exist_ok=True)
        # Keeps the user's build-id cache, perf settings and debuginfod servers out of it.
        os.environ["HOME"] = str(self.folder)
        os.environ.pop("DEBUGINFOD_URLS", None)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        unfinished = self.folder / f"{name}.unfinished"
        if unfinished.exists() or not path.exists():
            print(f"making {path}", file=sys.stderr, flush=True)
            unfinished.touch()
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            make(path)
            unfinished.unlink()
        return path

    @cached_property
    def perfs(self) -> dict[str, str]:
        """By name and version, the system's first."""
        programs = ["perf"]
        try:
            programs.append(os.environ.get("PERF_NEW") or str(self.new_perf()))
        except Failed as reason:
            print(f"Going on with one perf; set PERF_NEW to have two. {reason}")
        return {f"perf {output_of([perf, '--version']).split()[-1]}": perf for perf in programs}

    def new_perf(self) -> Path:
        return self.made("perf", lambda path: run([ROOT / "scripts/get-perf", path])) / "perf"

    def samply(self) -> str:
        program = shutil.which(os.environ.get("SAMPLY", "samply"))
        if not program:
            raise Skipped("samply is neither in PATH nor in SAMPLY (conda-forge has it)")
        return program

    def tool(self, name: str) -> Path:
        if "BENCH_TOOLS" in os.environ:
            return Path(os.environ["BENCH_TOOLS"]) / name
        build = self.made("tools", lambda path: run(["meson", "setup", "-Dtests=true", path, ROOT]))
        run(["ninja", "-C", build, f"tests/{name}"])
        return build / "tests" / name

    def templates_object(self) -> Path:
        flags = ["-std=c++17", "-O2", "-g", "-fno-omit-frame-pointer", "-c"]
        return self.made("templates.o", lambda path: run(["g++", *flags, "-o", path, TEMPLATES]))

    def templates(self) -> Path:
        unit = self.templates_object()
        return self.made("templates", lambda path: run(["g++", "-pthread", "-o", path, unit]))

    def record(self, name: str, flags: list[str], workload: Command) -> Path:
        command: Command = ["perf", "record", "-e", "cpu-clock", *flags]
        return self.made(name, lambda path: run([*command, "-o", path, "--", *workload]))

    def recording(self, workload: str, length: int = 1, compressed: bool = False) -> Path:
        """Workload "a", "b" or "c", `length` times as long as usual."""
        name = f"{workload}{f'-x{length}' * (length > 1)}{'-z' * compressed}.data"
        if workload == "b":
            script = ROOT / "bench/workloads/processes"
            count = str(self.scaled(4500))
            command: Command = [script, count, TEMPLATES, str(length)]
            return self.record(name, ["-g", "-c", "250000"], command)
        period, samples = DWARF_SAMPLING if workload == "c" else FRAME_POINTER_SAMPLING
        flags = ["-c", str(period), "--call-graph", "dwarf" if workload == "c" else "fp"]
        if compressed:
            flags.append("-z")
        if os.geteuid() == 0:
            flags += ["-m", "16M"]  # others may not lock that much, and can lose some samples
        seconds = self.scaled(samples) * length * period / 1e9
        return self.record(name, flags, [self.templates(), str(seconds)])

    def pipe_form(self, recording: Path) -> Path:
        convert = 'perf inject -i "$0" -o - >"$1"'
        return self.made(
            f"{recording.stem}.pipe", lambda path: run(["sh", "-c", convert, recording, path])
        )

    def written(self, name: str, script: Iterable[str], jit_map: Iterable[str] = ()) -> Path:
        """A recording compiled by mkrec, with the JIT map of its default process beside it."""

        def make(folder: Path) -> None:
            folder.mkdir()
            for file, lines in (("script", script), ("perf-100.map", jit_map)):
                with open(folder / file, "w") as output:
                    output.writelines(f"{line}\n" for line in lines)
            run([self.tool("mkrec"), folder / "perf.data"], folder / "script")

        return self.made(name, make) / "perf.data"

    def trace(self) -> Path:
        source = ROOT / "tests/programs/trace/walked.c"
        flags = ["--target=aarch64-linux-gnu", "-O1", "-nostdlib", "-static", "-fuse-ld=lld"]
        flags.append("-Wl,--build-id,-e,serve")
        program = self.made(
            "walked", lambda path: run(["clang", *flags, "-o", path, source])
        )
        branches = str(self.scaled(3_000_000))
        return self.made(
            "trace.data", lambda path: run([self.tool("mkwalk"), path, program, branches, "2"])
        )

    def program_with_units(self, count: int) -> Path:
        """The C++ program, followed by copies of its unit that never run."""
        unit = self.templates_object()

        def make_copy(path: Path) -> None:
            run(["ld", "-r", "--force-group-allocation", "-o", path, unit])
            run(["objcopy", "--keep-global-symbol=none", path])

        copies = [self.made("unused-unit.o", make_copy)] * (count - 1)
        link: Command = ["g++", "-no-pie", "-pthread", "-Wl,--allow-multiple-definition"]
        return self.made(f"units-{count}", lambda path: run([*link, "-o", path, unit, *copies]))

    def with_compressed_dwarf(self, program: Path) -> Path:
        """As a -dbgsym package has it."""
        compress: Command = ["objcopy", "--compress-debug-sections=zlib", program]
        return self.made(f"{program.name}-zlib", lambda path: run([*compress, path]))
