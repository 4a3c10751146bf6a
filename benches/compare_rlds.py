"""Time the RLDS job against TFDS, and measure its memory over 100 epochs and its resume time."""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

from compare import HERE, TARGET, print_row, run

PROGRAM = TARGET / "release" / "examples" / "rlds"
SHOWN_EPOCHS = (1, 10, 25, 50, 100)
MEAN_PIXEL_TOLERANCE = 1.5
"""TensorFlow decodes with libjpeg's fast and inexact transform."""


def peer(*arguments: object) -> Any:
    return run(sys.executable, HERE / "rlds_peer.py", *arguments)


def episodes(data: Path, size: int) -> Path:
    """The folder with frames of this size, which is written if it is not there yet."""
    folder = data / f"rlds-{size}" / "made" / "1.0.0"
    if not folder.exists():
        peer("write", folder.parents[1], "--size", size)
    return folder


def check_agreement(folder: Path, _: int) -> None:
    ours = run(PROGRAM, "digest", folder)
    for name, theirs in peer("digest", folder).items():
        worst = max(abs(own - other) for own, other in zip(ours[name], theirs, strict=True))
        if worst > (MEAN_PIXEL_TOLERANCE if name == "image" else 0):
            sys.exit(f"feedrace and TFDS differ on {name}, by {worst}")
    print("feedrace and TFDS agree on the first batch.")


def print_speed(folder: Path, rounds: int) -> None:
    pairs = [(peer("time", folder), run(PROGRAM, "time", folder)) for _ in range(rounds)]
    print_row(["", "Steps a second", "First batch", "Peak resident"])
    print_row(["---"] + ["---:"] * 3)
    for name, runs in zip(("TFDS", "feedrace"), zip(*pairs, strict=True), strict=True):
        found = {figure: statistics.median(each[figure] for each in runs) for figure in runs[0]}
        rate, first = f"{found['steps_per_second']:,.0f}", f"{found['first_seconds']:.2f} s"
        print_row([name, rate, first, f"{found['peak_megabytes']:,.0f} MB"])
    ratios = [ours["steps_per_second"] / theirs["steps_per_second"] for theirs, ours in pairs]
    print(f"Ratio: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def print_memory(folder: Path, _: int) -> None:
    print_row(["Peak resident after epoch", *map(str, SHOWN_EPOCHS)])
    print_row(["---"] + ["---:"] * len(SHOWN_EPOCHS))
    for check, title in ("epochs", "a pass for each epoch"), ("endless", "one endless pass"):
        peaks = run(PROGRAM, check, folder)["peak_megabytes"]
        print_row([title, *(f"{peaks[epoch - 1]:,.0f} MB" for epoch in SHOWN_EPOCHS)])


def print_resuming(folder: Path, _: int) -> None:
    found = run(PROGRAM, "resume", folder)
    print(
        f"Behind a shuffle of 250,000, a checkpoint of {found['checkpoint_bytes']:,} bytes resumes "
        f"in {found['resume_seconds']:.1f} s. The run held {found['peak_megabytes']:,.0f} MB."
    )


CHECKS = {
    "agreement": check_agreement,
    "speed": print_speed,
    "memory": print_memory,
    "resume": print_resuming,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench rlds", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(CHECKS)}")
    parser.add_argument(
        "--size",
        type=int,
        nargs="+",
        default=[64, 256],
        help="the height and width of a frame; memory and resume take only the first",
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--data", type=Path, default=TARGET / "workloads", help="where to keep it")
    args = parser.parse_args()
    for name in args.names or CHECKS:
        for size in args.size[: 1 if name in ("memory", "resume") else None]:
            print(f"Frames of {size} pixels a side")
            CHECKS[name](episodes(args.data, size), args.rounds)
            print()


if __name__ == "__main__":
    main()
