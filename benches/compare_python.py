"""Time the Python package: against the command, against tf.data, and against Ray's own reader.

Contenders take turns, and a ratio is the median of the rounds' ratios.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import feedrace as fr
from compare import COMMAND, HERE, TARGET, print_row, run
from compare_rlds import SHOWN_EPOCHS, episodes

RECORD_WORKLOADS = ("tabular", "tokens", "ragged", "sequence", "embeddings", "gzip")
SHUFFLED = ["--interleave", "8", "--shuffle", "10000"]
STEP_SECONDS = 0.005


def seconds_to_drain(elements: Callable[[], Iterable[Any]]) -> float:
    start = time.perf_counter()
    for _ in elements():
        pass
    return time.perf_counter() - start


def facts(folder: Path) -> Any:
    return json.loads((folder / "workload.json").read_text())


def batches(folder: Path, is_shuffled: bool = False) -> fr.Dataset:
    records = fr.TFRecordDataset(folder)
    if is_shuffled:
        records = fr.Dataset.list_files(folder).interleave(fr.TFRecordDataset, 8).shuffle(10_000)
    return records.parse(fr.io.Spec.load(folder / "spec.json")).batch(facts(folder)["batch"])


def in_fresh_process(call: str) -> Any:
    # The threads of NumPy's BLAS spin for a while after it is imported, and a pass is short.
    imports = "from compare_python import *; time.sleep(0.25)"
    return json.loads(
        subprocess.check_output([sys.executable, "-c", f"{imports}; print({call})"], cwd=HERE)
    )


def rates(data: Path, rounds: int) -> None:
    print_row(["Workload", "Python, records a second", "Of the command's rate", "Shuffled"])
    for name in RECORD_WORKLOADS:
        folder = (data / name).resolve()
        bench = [COMMAND, "bench", "--json", "--spec", folder / "spec.json", folder]
        cells = []
        for options in [], SHUFFLED:
            call = f"seconds_to_drain(lambda: batches(Path({str(folder)!r}), {bool(options)}))"
            command = [*bench, "--batch", facts(folder)["batch"], *options]
            times = [(run(*command)["seconds"], in_fresh_process(call)) for _ in range(rounds)]
            rate = facts(folder)["records"] / statistics.median(ours for _, ours in times)
            cells += [f"{rate:,.0f}", f"{statistics.median(its / ours for its, ours in times):.0%}"]
        print_row([f"`{name}`", cells[0], cells[1], cells[3]])


def waiting(data: Path, rounds: int) -> None:
    def spin() -> None:
        end = time.perf_counter() + STEP_SECONDS
        while time.perf_counter() < end:
            pass

    print_row(["Step of 5 ms", "Time outside the step"])
    for label, step in ("sleeps", partial(time.sleep, STEP_SECONDS)), ("holds the GIL", spin):
        start, in_steps = time.perf_counter(), 0.0
        for _ in batches(data / "tokens"):
            began = time.perf_counter()
            step()
            in_steps += time.perf_counter() - began
        print_row([label, f"{1 - in_steps / (time.perf_counter() - start):.2%}"])


def peaks_of_epochs(folder: str) -> list[float]:
    """The RLDS job of rlds.rs. Gives the peak resident megabytes after each of 100 epochs."""
    features = ["steps/action", "steps/language_instruction", "steps/observation"]
    tfds = fr.tfds.Folder(folder, features=features, decode_images=False, shuffle_files=True)
    windows = {"observation": range(-1, 1), "action": range(4)}
    steps = tfds.split("train").steps(windows, fill={"observation": "edge"})
    dataset = steps.shuffle(10_000).batch(128).decode_tfds_images(tfds)
    peaks = []
    for _ in range(100):
        seconds_to_drain(lambda: dataset)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
    return peaks


def rlds_memory(data: Path, _: int) -> None:
    peaks = in_fresh_process(f"peaks_of_epochs({str(episodes(TARGET / 'workloads', 64))!r})")
    print_row(["RLDS job, peak resident after epoch", *map(str, SHOWN_EPOCHS)])
    print_row(["", *(f"{peaks[epoch - 1]:,.0f} MB" for epoch in SHOWN_EPOCHS)])


def importing(data: Path, rounds: int) -> None:
    script = "import numpy; from time import time; t = time(); import feedrace; print(time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(rounds)]
    print(f"Importing takes {1000 * statistics.median(times):.0f} ms after NumPy.")


def functions(data: Path, rounds: int) -> None:
    import python_jobs

    print_row(["Job", "Contender", "Records a second"])
    with tempfile.TemporaryDirectory() as scratch:
        for job, records, contenders in python_jobs.all_jobs(data, Path(scratch)):
            times = [
                {name: seconds_to_drain(one.as_numpy_iterator) for name, one in contenders.items()}
                for _ in range(rounds)
            ]
            for name in contenders:
                print_row(
                    [job, name, f"{records / statistics.median(t[name] for t in times):,.0f}"]
                )


def ray_reading(data: Path, rounds: int) -> None:
    import feedrace.ray
    from local_ray import local_ray

    print_row(["Workload", "Ray, records a second", "Ours", "Ratio"])
    with local_ray() as ray, tempfile.TemporaryDirectory() as scratch:
        for name, count in ("embeddings", 4_000), ("tokens", 12_000), ("tabular", 4_000):
            folder = Path(scratch, name)
            folder.mkdir()
            with fr.io.TFRecordWriter(folder / "part@4.tfrecords", sharded=True) as writer:
                for record in fr.TFRecordDataset(data / name).take(count):
                    writer.write(record)

            def seconds(read: Callable[[str], Any], path: str = str(folder)) -> float:
                return seconds_to_drain(lambda: read(path).iter_internal_ref_bundles())

            readers = ray.data.read_tfrecords, feedrace.ray.read_tfrecords
            # The first round starts the workers, and imports TensorFlow in them.
            times = [list(map(seconds, readers)) for _ in range(rounds + 1)][1:]
            each = [
                f"{count / statistics.median(column):,.0f}" for column in zip(*times, strict=True)
            ]
            print_row(
                [f"`{name}`", *each, f"{statistics.median(its / ours for its, ours in times):.0f}"]
            )


PARTS = {
    "rates": rates,
    "waiting": waiting,
    "rlds": rlds_memory,
    "import": importing,
    "functions": functions,
    "ray": ray_reading,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench python", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=TARGET / "workloads" / "seed-1-scale-1")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in RECORD_WORKLOADS:
        if not (args.data / name / "workload.json").exists():
            run(sys.executable, HERE / "make_data.py", args.data, name)
    for part in args.parts or PARTS:
        PARTS[part](args.data, args.rounds)
        print()


if __name__ == "__main__":
    main()
