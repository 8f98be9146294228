"""Rows for tables: the JSON export beside perf's, a query beside a report, and Parquet's size."""

import os
from functools import partial
from pathlib import Path

from inputs import ROOT, Inputs
from measure import Command, Failed, Job, Measurement, Row, Skipped
from measure import judge, measure, output_blocks, output_of, run, show, time_once

QUERY = "SELECT sym, sum(period) FROM samples GROUP BY 1 ORDER BY 2 DESC"


def need_duckdb(inputs: Inputs) -> None:
    if "PERFATLAS_DUCKDB" in os.environ:
        return
    prefix = inputs.folder / "duckdb"
    try:
        run([ROOT / "scripts/get-conda", prefix, "libduckdb"])
    except Failed as reason:
        raise Skipped("DuckDB is neither in PERFATLAS_DUCKDB nor to be had") from reason
    os.environ["PERFATLAS_DUCKDB"] = str(prefix / "lib/libduckdb.so")


def count_samples(command: Command, mark: bytes) -> int:
    return sum(block.count(mark) for block in output_blocks(command))


def compare_json(perfatlas: Path, perfs: dict[str, str], recording: Path) -> None:
    target = 10
    ours: Command = [perfatlas, "export", "--format", "jsonl", "--no-inline", "-i", recording]
    convert: Command = ["data", "convert", "--force", "-i", recording, "--to-json"]
    samples = count_samples(ours, b"\n")
    # perf takes long, so one run counts its samples and another times it.
    if samples != count_samples(["perf", *convert, "/dev/stdout"], b'"timestamp":'):
        raise Failed("perfatlas and perf gave different numbers of samples")
    timing = measure(Job(ours))[0]
    show("perfatlas", timing, f"{samples:,} samples")
    theirs = {name: time_once(Job([perf, *convert, "/dev/null"])) for name, perf in perfs.items()}
    for name, other in theirs.items():
        show(name, other)
    ratio = min(other.seconds for other in theirs.values()) / timing.seconds
    judge(f"{ratio:.1f} times as fast as perf (target {target})", ratio >= target)


def compare_query(perfatlas: Path, recording: Path) -> None:
    target = 3
    flat: Command = [perfatlas, "report", "--no-children", "-g", "none", "-i", recording]
    query, report = measure(Job([perfatlas, "query", "-i", recording, QUERY]), Job(flat))
    show("query", query)
    show("flat report", report)
    ratio = query.seconds / report.seconds
    judge(f"{ratio:.1f} times the time of a flat report (target {target})", ratio <= target)


def weigh_parquet(perfatlas: Path, recording: Path, table: Path) -> None:
    for flags in map(str.split, ("", "--aggregate 10")):
        export: Command = [perfatlas, "export", "--jobs", "1", "-i", recording, "-o", table, *flags]
        timing = time_once(Job(export))
        count = "SELECT sum(samples) FROM samples"
        samples = int(output_of([perfatlas, "query", "-i", table, count]).split()[-1])
        size = f"{table.stat().st_size / samples:.1f} bytes for each of {samples:,} samples"
        show(" ".join(["parquet", *flags]), timing, size)


def json_row(inputs: Inputs) -> Measurement:
    return partial(compare_json, inputs.perfatlas, inputs.perfs, inputs.recording("a"))


def query_row(inputs: Inputs) -> Measurement:
    need_duckdb(inputs)
    return partial(compare_query, inputs.perfatlas, inputs.recording("a"))


def parquet_row(inputs: Inputs) -> Measurement:
    need_duckdb(inputs)
    table = inputs.folder / "a.parquet"
    return partial(weigh_parquet, inputs.perfatlas, inputs.recording("a"), table)


ROWS: dict[str, Row] = {"json-a": json_row, "query-a": query_row, "parquet-a": parquet_row}
