#!/usr/bin/env python3
"""Turns a folder of bundles into Parquet, partitioned by day and host. Run it with spark-submit.

Both folders must have the same path on every machine of the cluster. A rerun converts only what is
new. The exit status is 1 if some input could not be read; each is listed, also in OUTPUT/_failed.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pyarrow.parquet
from pyspark.sql import SparkSession

INPUTS_PER_TASK = 8


@dataclass(frozen=True)
class Job:
    output: Path
    command: list[str]

    def receipt(self, bundle: Path) -> Path:
        """Exists once this very file is converted, and spares a rerun from reading it."""
        status = bundle.stat()
        identity = os.fsencode(f"{bundle}\0{status.st_size}\0{status.st_mtime_ns}")
        return self.output / "_done" / hashlib.sha256(identity).hexdigest()

    def convert(self, bundle: Path) -> str | None:
        """Returns what went wrong, if the input is to blame.

        A table is named after the bundle's contents and put in place by one rename, so a task that
        runs twice, or a copy under another name, can only replace it by the same samples.
        """
        try:
            receipt = self.receipt(bundle)
            name = digest(bundle) + ".parquet"
        except OSError as error:
            return f"{bundle}: {error.strerror}"
        with tempfile.TemporaryDirectory(dir=self.output / "_work") as work:
            table = Path(work, name)
            command = [*self.command, "-i", str(bundle), "-o", str(table)]
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
            message = result.stderr.decode(errors="replace").strip()
            if result.returncode == 1:
                return f"{bundle}: {message}"
            if result.returncode:
                # A signal or a wrong flag: Spark tries the task again, and then gives up.
                raise RuntimeError(f"{bundle}: status {result.returncode}: {message}")
            partition = partition_of(table)
            if partition:
                (self.output / partition).mkdir(parents=True, exist_ok=True)
                table.replace(self.output / partition / name)
        receipt.touch()
        return None


def digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()


def partition_of(table: Path) -> Path | None:
    """By the first sample; None if there is none."""
    file = pyarrow.parquet.ParquetFile(table)
    for batch in file.iter_batches(batch_size=1, columns=["host", "wall_time"]):
        row = batch.to_pylist()[0]
        day = row["wall_time"].date().isoformat() if row["wall_time"] else "unknown"
        return Path(f"day={day}", f"host={quote(row['host'] or 'unknown', safe='')[:200]}")
    return None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a folder with *.atlas files, at any depth")
    parser.add_argument("output", type=Path, help="the folder of the table")
    parser.add_argument("--perfatlas", default="perfatlas", help="the program, on the executors")
    parser.add_argument("--aggregate", metavar="SECONDS", help="as in perfatlas export")
    parser.add_argument("--label", action="append", default=[], help="likewise")
    arguments = parser.parse_args()
    if not arguments.input.is_dir():
        parser.error(f"{arguments.input} is not a folder")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    command = [arguments.perfatlas, "export", "--format", "parquet", "--quiet", "--jobs", "1"]
    command += [f"--label={label}" for label in arguments.label]
    command += [f"--aggregate={arguments.aggregate}"] if arguments.aggregate else []
    job = Job(arguments.output.resolve(), command)
    for folder in "_done", "_work":
        (job.output / folder).mkdir(parents=True, exist_ok=True)

    bundles = sorted(path for path in arguments.input.resolve().rglob("*.atlas") if path.is_file())
    new = [bundle for bundle in bundles if not job.receipt(bundle).exists()]
    failures = []
    if new:
        spark = SparkSession.builder.appName("perfatlas").getOrCreate()
        tasks = spark.sparkContext.parallelize(new, -(-len(new) // INPUTS_PER_TASK))
        failures = tasks.map(job.convert).filter(bool).collect()
        spark.stop()
    listing = "".join(f"{failure}\n" for failure in failures)
    (job.output / "_failed").write_text(listing, errors="backslashreplace")
    sys.stderr.write(listing)
    print(
        f"{len(new) - len(failures)} converted, {len(bundles) - len(new)} done before, "
        f"{len(failures)} failed"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
