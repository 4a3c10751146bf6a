"""Generate the workloads, check that tf.data and feedrace agree on them, and time both in turn.

The fastest way of writing the tf.data pipeline is found first. The machine's speed drifts, so each
round then times every contender, and a ratio is the median of the rounds' ratios.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent / "target"))
COMMAND = TARGET / "release" / "feedrace"
LIBRARY = TARGET / "release" / "examples" / "workload"
WORKLOADS = ("tabular", "tokens", "ragged", "sequence", "embeddings", "gzip", "loop", "images")
PASSES = 5
"""Our passes take a fraction of a second, so a round has the median of several."""

VARIANTS = {
    "shuffled": ["--interleave", "8", "--shuffle", "10000"],
    "batch first": ["--batch-first"],
    "one thread": ["--threads", "1"],
}
Figures = dict[str, float]


def run(*command: object) -> Any:
    """The JSON that a program prints. Its messages show only if it fails."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return json.loads(done.stdout) if done.stdout.startswith("{") else None


def peer(folder: Path, *options: str) -> Any:
    return run(sys.executable, HERE / "tf_data_peer.py", folder, *options)


def workload(data: Path | None, name: str, seed: int = 1, scale: float = 1.0) -> Path:
    """The folder of a workload, which is written if it is not there yet."""
    data = data or TARGET / "workloads" / f"seed-{seed}-scale-{scale:g}"
    if not (data / name / "workload.json").exists():
        run(sys.executable, HERE / "make_data.py", data, name, "--seed", seed, "--scale", scale)
    return data / name


def check_agreement(folder: Path) -> None:
    ours, theirs = run(LIBRARY, "digest", folder), peer(folder, "--digest")
    differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    if differing or not ours:
        sys.exit(f"{folder.name}: feedrace and tf.data differ on {differing}")


def best_variant(folder: Path) -> str:
    variants = peer(folder, "--runs", "1")["variants"]
    return str(max(variants, key=variants.get))


def time_round(folder: Path, variant: str) -> Figures:
    """The records a second of every contender, and our time to the first batch."""
    facts = json.loads((folder / "workload.json").read_text())
    bench = [COMMAND, "bench", "--json", "--spec", folder / "spec.json", "--batch", facts["batch"]]
    if folder.name == "images":
        bench += ["--decode", "image", "--resize", "224x224", "--augment"]
    commands = {
        "feedrace": [*bench, folder],
        "library": [LIBRARY, "time", folder],
        "mapped": [LIBRARY, "time-mapped", folder],
        **{name: [*bench, *options, folder] for name, options in VARIANTS.items()},
    }
    if folder.name == "loop":  # the command runs no transforms
        commands = {"library": commands["library"]}
    theirs = peer(folder, "--only", variant)["records_per_second"]
    passes = [{name: run(*command) for name, command in commands.items()} for _ in range(PASSES)]
    if any(report["records"] != facts["records"] for one in passes for report in one.values()):
        sys.exit(f"{folder.name}: a pass did not read all {facts['records']} records")

    def median(name: str, figure: str) -> float:
        return float(statistics.median(one[name][figure] for one in passes))

    rates = {name: median(name, "records_per_second") for name in commands}
    if "feedrace" in rates:
        rates["first batch"] = median("feedrace", "first_batch_seconds")
    return rates | {"tf.data": theirs}


COLUMNS: dict[str, tuple[str, Callable[[Figures], float]]] = {
    "tf.data": ("{:,.0f}", lambda of: of["tf.data"]),
    "Command": ("{:,.0f}", lambda of: of["feedrace"]),
    "Ratio": ("{:.1f}", lambda of: of["feedrace"] / of["tf.data"]),
    "Ratio, library": ("{:.1f}", lambda of: of["library"] / of["tf.data"]),
    "Ratio, with a map": ("{:.1f}", lambda of: of["mapped"] / of["tf.data"]),
    "Shuffled": ("{:.0%}", lambda of: of["shuffled"] / of["feedrace"]),
    "Batch first": ("{:.0%}", lambda of: of["batch first"] / of["feedrace"]),
    "Over one thread": ("{:.2f}", lambda of: of["feedrace"] / of["one thread"]),
    "First batch": ("{:.1f} ms", lambda of: 1000 * of["first batch"]),
}


def cell(form: str, figure: Callable[[Figures], float], rounds: list[Figures]) -> str:
    """The median over the rounds, or nothing if a contender did not take part."""
    try:
        return form.format(statistics.median(map(figure, rounds)))
    except KeyError:
        return ""


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("--data", type=Path, help="where the workloads are kept (3 GB)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the record counts")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    print_row(["Workload", *COLUMNS])
    print_row(["---"] + ["---:"] * len(COLUMNS))
    for name in args.names or WORKLOADS:
        folder = workload(args.data, name, args.seed, args.scale)
        check_agreement(folder)
        variant = best_variant(folder)
        rounds = [time_round(folder, variant) for _ in range(args.rounds)]
        print_row([f"`{name}`", *(cell(*column, rounds) for column in COLUMNS.values())])


if __name__ == "__main__":
    main()
