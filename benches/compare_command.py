"""Time the `feedrace` command against the TensorFlow scripts that it replaces.

The command works on all shards of a workload, and is timed from start to exit, with its output
synced to disk. A script is far slower, so it gets the first records only, and rates are compared.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from compare import COMMAND, TARGET, print_row, workload
from tf_command_peer import seconds_to_convert

WORKLOADS = ("tabular", "tokens", "ragged", "embeddings")
FORMATS = ("jsonl", "csv", "parquet")
PEER_BYTES = 12_000_000


def seconds(runs: int, *arguments: object) -> float:
    def once() -> float:
        start = time.perf_counter()
        command = [str(COMMAND), *map(str, arguments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def measure(folder: Path, scratch: Path, runs: int) -> dict[str, str]:
    records = json.loads((folder / "workload.json").read_text())["records"]
    size = sum(shard.stat().st_size for shard in folder.glob("part-*"))
    few = records * PEER_BYTES // size
    seconds(1, "sample", "-n", few, folder, "-o", scratch / "few.tfrecord")

    def compared(source: str, target: str, *arguments: object) -> str:
        ours = records / seconds(runs, *arguments)
        theirs = few / seconds_to_convert(f"{scratch}/few.{source}", f"{scratch}/peer.{target}")
        return f"{ours / 1000:,.0f}k/s, {ours / theirs:.0f}×"

    figures = {
        "count": f"{size / seconds(9, 'count', folder) / 1e9:.1f} GB/s",
        "verify": f"{size / seconds(9, 'verify', folder) / 1e9:.1f} GB/s",
        "head": f"{seconds(21, 'head', folder) * 1000:.1f} ms",
        "cat": compared("tfrecord", "jsonl", "cat", folder),
        "stats": compared("tfrecord", "stats", "stats", folder),
    }
    for name in FORMATS:
        table, back = scratch / f"all.{name}", scratch / "all.tfrecord"
        seconds(1, "convert", scratch / "few.tfrecord", "-o", scratch / f"few.{name}")
        figures[f"to {name}"] = compared("tfrecord", name, "convert", folder, "-fo", table)
        figures[f"from {name}"] = compared(name, "tfrecord", "convert", table, "-fo", back)
        table.unlink()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("--data", type=Path, help="where the workloads are kept")
    parser.add_argument("--runs", type=int, default=3, help="of the command, for a median")
    args = parser.parse_args()

    columns = {}
    for name in args.names or WORKLOADS:
        with tempfile.TemporaryDirectory(dir=TARGET) as scratch:
            columns[name] = measure(workload(args.data, name), Path(scratch), args.runs)
    print_row(["Task", *columns])
    print_row(["---"] + ["---:"] * len(columns))
    for task in next(iter(columns.values())):
        print_row([task, *(figures[task] for figures in columns.values())])


if __name__ == "__main__":
    main()
