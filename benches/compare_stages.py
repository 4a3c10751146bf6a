"""Time each stage in feedrace and in tf.data, behind a source that costs next to nothing.

tf.data reads its pipeline inside the runtime, so Python adds nothing to its time. `stages.rs` has
the twin of each stage under the same name.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from compare import TARGET, print_row, run

PROGRAM = TARGET / "release" / "examples" / "stages"
LONG_ENOUGH = 0.1
LINES = 200_000
SEQUENCES = 5000

Dataset = tf.data.Dataset
Build = Callable[[int], Any]
numbers = Dataset.range


def hundred(first: Any) -> Any:
    return numbers(first, first + 100)


def rows(count: int) -> Any:
    return tf.zeros([count, 16], tf.int64)


def batches(rows_in_all: int) -> Any:
    return Dataset.from_tensors(rows(250)).repeat(rows_in_all // 250)


def saved_and_loaded(dataset: Any, folder: Path) -> Any:
    saved = tempfile.mkdtemp(dir=folder)
    dataset.save(saved)
    return Dataset.load(saved)


def stages(lines: Path) -> dict[str, Build]:
    sequences = numbers(SEQUENCES).map(lambda x: tf.range(x * 7 % 64 + 1)).cache()
    on_disk = sequences.cache(str(lines.parent / "tf-cache"))
    columns = [tf.constant([], dtype) for dtype in (tf.int64, tf.float32, tf.string)]
    on_disk.reduce(0, lambda count, _: count + 1)

    def rounds(count: int) -> Any:
        return sequences.repeat(count // SEQUENCES)

    return {
        "range.map.filter.batch": lambda n: (
            numbers(n).map(lambda x: 3 * x).filter(lambda x: x % 2 == 0).batch(1024)
        ),
        "range": numbers,
        "counter": lambda n: Dataset.counter().take(n),
        "random": lambda n: Dataset.random(1).take(n),
        "from_generator": lambda n: Dataset.from_generator(
            lambda: range(n), output_signature=tf.TensorSpec([], tf.int64)
        ),
        "from_tensors.repeat": lambda n: Dataset.from_tensors(1).repeat(n),
        "text_lines": lambda n: tf.data.TextLineDataset(str(lines)).repeat().take(n),
        "map": lambda n: numbers(n).map(lambda x: x + 1),
        "map_seeded": lambda n: numbers(n).map(lambda x: tf.random.stateless_uniform([], [1, x])),
        "filter": lambda n: numbers(n).filter(lambda x: x % 2 == 0),
        "take_while": lambda n: numbers(n).take_while(lambda x: x >= 0),
        "take": lambda n: numbers(n).take(n),
        "skip": lambda n: numbers(n).skip(n // 2),
        "shard": lambda n: numbers(n).shard(4, 1),
        "repeat": lambda n: numbers(100).repeat(n // 100),
        "shuffle": lambda n: numbers(n).shuffle(10_000, 1),
        "permutation": lambda n: numbers(n).shuffle(n, 1),
        "prefetch": lambda n: numbers(n).prefetch(1000),
        "enumerate": lambda n: numbers(n).enumerate(),
        "zip": lambda n: Dataset.zip(numbers(n), numbers(n)),
        "concatenate": lambda n: numbers(n // 2).concatenate(numbers(n // 2)),
        "flat_map": lambda n: numbers(n // 100).flat_map(hundred),
        "flat_map of two": lambda n: numbers(n // 2).flat_map(lambda x: numbers(x, x + 2)),
        "interleave": lambda n: numbers(n // 100).interleave(hundred, 8),
        "scan": lambda n: numbers(n).scan(tf.constant(0, tf.int64), lambda s, x: (s + x, s + x)),
        "unique": lambda n: numbers(n).map(lambda x: x % 1000).unique(),
        "ignore_errors": lambda n: numbers(n).ignore_errors(),
        "choose_from_datasets": lambda n: Dataset.choose_from_datasets(
            [numbers(n // 2)] * 2, numbers(2).repeat()
        ),
        "sample_from_datasets": lambda n: Dataset.sample_from_datasets(
            [numbers(n // 2)] * 2, [0.5, 0.5], 1
        ),
        "rejection_resample": lambda n: numbers(n).rejection_resample(
            lambda x: tf.cast(x % 4 == 0, tf.int32), [0.5, 0.5], seed=1
        ),
        "batch": lambda n: numbers(n).batch(256),
        "window": lambda n: numbers(n).window(4, 1),
        "group_by_window": lambda n: numbers(n).group_by_window(
            lambda x: x % 8, lambda _, group: group.batch(64), 64
        ),
        "from_tensor_slices": lambda n: Dataset.from_tensor_slices(rows(1000)).repeat(n // 1000),
        "unbatch": lambda n: batches(n).unbatch(),
        "rebatch": lambda n: batches(n).rebatch(64),
        "cache": rounds,
        "padded_batch": lambda n: rounds(n).padded_batch(64),
        "ragged_batch": lambda n: rounds(n).ragged_batch(64),
        "sparse_batch": lambda n: rounds(n).sparse_batch(64, [None]),
        "bucket_by_sequence_length": lambda n: rounds(n).bucket_by_sequence_length(
            lambda tokens: tf.shape(tokens)[0], [16, 32, 48], [64] * 4
        ),
        # tf.data has no packing. This, its usual stand-in, gives no segments and cuts sequences.
        "pack": lambda n: rounds(n).unbatch().batch(512),
        "cache_on_disk": lambda n: on_disk.repeat(n // SEQUENCES),
        "save and load": lambda n: saved_and_loaded(rounds(n), lines.parent),
        "decode_csv": lambda n: (
            tf.data.TextLineDataset(str(lines))
            .repeat()
            .take(n)
            .batch(256)
            .map(lambda text: tf.io.decode_csv(text, columns), tf.data.AUTOTUNE)
        ),
    }


def seconds_each(build: Build, is_eager: bool) -> float:
    """The median of three runs, each long enough to time. Only eager building counts."""

    def seconds(count: int) -> float:
        began = time.perf_counter()
        # `skip` alone would be passed down to stages that can skip without working.
        elements = iter(build(count).ignore_errors().skip(2**31 - 1))
        building = time.perf_counter() - began
        next(elements, None)
        return time.perf_counter() - began - (0 if is_eager else building)

    count = SEQUENCES
    while seconds(count) < LONG_ENOUGH:
        count *= 3
    return statistics.median(seconds(count) for _ in range(3)) / count


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench stages", description=__doc__)
    parser.add_argument("words", nargs="*", help="time only stages whose name has one of these")
    words = parser.parse_args().words
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder) / "lines.csv"
        lines.write_text("".join(f"{n},{n / 7:.4f},word{n % 1000}\n" for n in range(LINES)))
        ours, builds = run(PROGRAM, folder, *words), stages(lines)
        theirs = {name: seconds_each(builds[name], is_eager="save" in name) for name in ours}
    print_row(["Stage", "tf.data, ns", "feedrace, ns", "Ratio"])
    print_row(["---"] + ["---:"] * 3)
    for name in sorted(ours, key=lambda name: theirs[name] / ours[name]):
        times = [f"{1e9 * theirs[name]:,.0f}", f"{1e9 * ours[name]:,.1f}"]
        print_row([f"`{name}`", *times, f"{theirs[name] / ours[name]:,.0f}"])


if __name__ == "__main__":
    main()
