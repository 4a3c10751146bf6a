"""Time unusual inputs, a cold page cache, the writer and other kernels, worst ratio first.

As in compare.py, tf.data is written the fastest of six ways, and each ratio is a median of rounds.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import tensorflow as tf

import tf_data_peer as peer
from compare import COMMAND, LIBRARY, TARGET, print_row, run, workload
from make_data import Workload, write
from unusual_data import UNUSUAL, repeated

Rate = Callable[[], float]


@dataclass
class Race:
    """Each gives records a second. `limit` is the disk or the codec alone."""

    theirs: Rate
    library: Rate
    command: Rate
    limit: Rate | None = None


def rate_of(*command: object) -> float:
    return float(run(*command)["records_per_second"])


def facts(folder: Path) -> Any:
    return json.loads((folder / "workload.json").read_text())


def evict(folder: Path) -> None:
    for path in folder.glob("part-*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def reading(folder: Path, is_cold: bool = False, kernel: str = "") -> Race:
    if run(LIBRARY, "digest", folder) != peer.checksums(folder):
        raise SystemExit(f"{folder.name}: feedrace and tf.data differ")

    def prepared(rate: Rate) -> Rate:
        def timed() -> float:
            if is_cold:
                evict(folder)
            with patch.dict(os.environ, FEEDRACE_SIMD=kernel):
                return rate()

        return timed

    known = facts(folder)
    passes = [peer.timed_pass(one, known["records"]) for one in peer.variants(folder).values()]
    bench = [COMMAND, "bench", "--json", "--spec", folder / "spec.json", "--batch", known["batch"]]
    has_limit = is_cold or known["compression"]
    return Race(
        max(map(prepared, passes), key=lambda rate: rate()),
        prepared(partial(rate_of, LIBRARY, "time", folder)),
        prepared(partial(rate_of, *bench, folder)),
        prepared(partial(rate_of, LIBRARY, "bare-read", folder)) if has_limit else None,
    )


def writing(folder: Path, output: Path) -> Race:
    """Both copy the records into one file, and wait until it is on the disk."""
    records = tf.data.TFRecordDataset(sorted(map(str, folder.glob("part-*"))))
    compression = "GZIP" if output.suffix == ".gz" else ""

    def theirs() -> float:
        began = time.perf_counter()
        tf.data.experimental.TFRecordWriter(str(output), compression).write(records.prefetch(1024))
        with output.open("rb") as file:
            os.fsync(file.fileno())
        return float(facts(folder)["records"] / (time.perf_counter() - began))

    def command() -> float:
        began = time.perf_counter()
        run(COMMAND, "convert", folder, "-o", output)
        return float(facts(folder)["records"] / (time.perf_counter() - began))

    def anew(rate: Rate) -> Rate:
        def timed() -> float:
            output.unlink(missing_ok=True)
            return rate()

        return timed

    ours = partial(rate_of, LIBRARY, "write", folder, output)
    bare = partial(rate_of, LIBRARY, "bare-write", folder, output)
    return Race(anew(theirs), anew(ours), anew(command), anew(bare))


def races(data: Path, files: list[Path], scratch: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each makes its input only when it is called, and gives `None` if there is nothing to read."""

    def made(name: str, describe: Callable[[], Workload | None]) -> Path | None:
        folder = data / re.sub(r"\W+", "-", name).strip("-")
        if not (folder / "workload.json").exists():
            if (described := describe()) is None:
                return None
            write(described, folder, np.random.default_rng(1), 1.0)
        return folder

    def unusual(name: str) -> Any:
        return made(name, lambda: UNUSUAL[name])

    def of_file(file: Path) -> Workload | None:
        schema = subprocess.run([COMMAND, "schema", file], capture_output=True)
        return repeated(file, json.loads(schema.stdout)) if schema.returncode == 0 else None

    def own(name: str, file: Path) -> Race | None:
        folder = made(name, partial(of_file, file))
        return reading(folder) if folder else None

    for name in UNUSUAL:
        yield name, partial(lambda name: reading(unusual(name)), name)
    yield "cold page cache", lambda: reading(unusual("keys in random order"), is_cold=True)
    yield "`tokens`, AVX2", lambda: reading(workload(None, "tokens"), kernel="avx2")
    yield "`tokens`, portable", lambda: reading(workload(None, "tokens"), kernel="portable")
    yield "negative integers, AVX2", lambda: reading(unusual("negative integers"), kernel="avx2")
    yield "writing", lambda: writing(unusual("keys in random order"), scratch / "out.tfrecord")
    yield (
        "writing gzip",
        lambda: writing(workload(None, "tabular", scale=0.1), scratch / "out.tfrecord.gz"),
    )
    for file in files:
        name = f"`{file.parent.name}/{file.name}`"
        yield name, partial(own, name, file)


def typical(rate: Rate) -> float:
    """Our passes take a fraction of a second, each in a fresh process."""
    return statistics.median(rate() for _ in range(3))


def measure(race: Race, rounds: int) -> list[float]:
    """The rate of tf.data, and then the ratio of each of the others to it."""

    def one_round() -> list[float]:
        theirs, others = race.theirs(), (race.library, race.command, race.limit)
        return [theirs, *(typical(rate) / theirs if rate else np.nan for rate in others)]

    return [
        statistics.median(one) for one in zip(*(one_round() for _ in range(rounds)), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench inputs", description=__doc__)
    parser.add_argument("words", nargs="*", help="time only inputs whose name has one of these")
    parser.add_argument("--data", type=Path, default=TARGET / "workloads" / "unusual")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--files",
        type=Path,
        nargs="+",
        default=[Path(path) for path in os.environ.get("FEEDRACE_FILES", "").split()],
        help="your own TFRecord files, each to be repeated to size; default: $FEEDRACE_FILES",
    )
    args = parser.parse_args()
    tf.get_logger().setLevel("ERROR")
    rows = {}
    with tempfile.TemporaryDirectory(dir=TARGET) as scratch:
        for name, make in races(args.data, args.files, Path(scratch)):
            if any(word in name for word in args.words or [""]):
                if race := make():
                    rows[name] = measure(race, args.rounds)
                else:
                    print(f"{name} is left out, since it has no Examples.")
    print_row(["Input", "tf.data", "Library", "Command", "Limit"])
    print_row(["---"] + ["---:"] * 4)
    for name, (theirs, *ratios) in sorted(rows.items(), key=lambda row: min(row[1][1:3])):
        shown = ("" if np.isnan(ratio) else f"{ratio:.1f}" for ratio in ratios)
        print_row([name, f"{theirs:,.0f}", *shown])


if __name__ == "__main__":
    main()
