"""Measure checkpoints, memory, the global shuffle and tuning, on the `tabular` workload."""

import argparse
import statistics
import tempfile
from pathlib import Path

from compare import TARGET, best_variant, peer, print_row, run, workload

PROGRAM = TARGET / "release" / "examples" / "training"
SHUFFLES = {
    "resume": "`tabular`",
    "resume-large": "ten times the data",
    "resume-filtered": "200 times, of which a filter keeps one record in 1,000",
}


def print_resuming(folder: Path) -> None:
    print_row(["Input", "Checkpoint", "Taking it", "Slowest resume", "Buffered", "Peak resident"])
    print_row(["---"] + ["---:"] * 5)
    for check, title in SHUFFLES.items():
        found = run(PROGRAM, check, folder)
        saving = [
            f"{found['checkpoint_bytes']:,} bytes",
            f"{1e6 * found['checkpoint_seconds']:.0f} µs",
        ]
        memory = [f"{found[figure]:.0f} MB" for figure in ("buffered_megabytes", "peak_megabytes")]
        print_row([title, *saving, f"{found['resume_seconds']:.2f} s", *memory])


def print_global_shuffle(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        file, variant = Path(scratch) / "sorted.tfrecord", best_variant(folder)
        run(PROGRAM, "write-sorted", folder, file)
        print_row(["tf.data, in order", "Global shuffle", "Ratio", "Indexing", "Labels", "Peak"])
        print_row(["---:"] * 6)
        for _ in range(3):
            theirs = peer(folder, "--only", variant)["records_per_second"]
            found = run(PROGRAM, "global-shuffle", folder, file)
            ours, labels = found["records_per_second"], found["labels_mixed"]
            rates = [f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.2f}"]
            peak = f"{found['peak_megabytes']:.0f} MB"
            print_row([*rates, f"{found['index_seconds']:.2f} s", labels, peak])


def print_tuning(_: Path) -> None:
    print_row(["Pipeline", "Best workers, calls, prefetch", "By hand", "Default", "Share"])
    print_row(["---"] * 2 + ["---:"] * 3)
    for name, found in run(PROGRAM, "tuning").items():
        by_hand, default = (statistics.median(rates) for rates in zip(*found["rates"], strict=True))
        rates = [f"{by_hand:,.0f}", f"{default:,.0f}", f"{default / by_hand:.0%}"]
        print_row([name, str(found["setting"]), *rates])


CHECKS = {"resume": print_resuming, "global-shuffle": print_global_shuffle, "tuning": print_tuning}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench training", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(CHECKS)}")
    parser.add_argument("--data", type=Path, help="where the workloads are kept")
    args = parser.parse_args()
    folder = workload(args.data, "tabular")
    for name in args.names or CHECKS:
        CHECKS[name](folder)
        print()


if __name__ == "__main__":
    main()
