"""Time each tensor op in feedrace and in TensorFlow, on one core and on the same inputs.

TensorFlow runs an op inside a graph loop, and the time of an empty loop is taken off, so Python
adds nothing to its time. `ops.rs` has the twin of each op under the same name.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from compare import TARGET, print_row, run

PROGRAM = TARGET / "release" / "examples" / "ops"
SIZES = {"small": (8, 32), "large": (16_384, 256)}
"""The rows and columns of the dense input. The other inputs grow with them."""
SECONDS_PER_LOOP = 0.01
COPIES = 16
"""An op of a few nodes is lost in the cost of a loop step, so each step holds this many."""
FEW_NODES = 12
BOUNDARIES = [float(boundary) for boundary in range(-200, 200, 20)]

Inputs = dict[str, Any]
Ragged = tf.RaggedTensor

# The parameter names of each function are the names of its inputs.
OPS: dict[str, Callable[..., Any]] = {
    "cast f32 to i32": lambda matrix: tf.cast(matrix, tf.int32),
    "cast f32 to f16": lambda matrix: tf.cast(matrix, tf.float16),
    "cast f32 to bf16": lambda matrix: tf.cast(matrix, tf.bfloat16),
    "cast f16 to f32": lambda halves: tf.cast(halves, tf.float32),
    "cast i64 to f32": lambda ids: tf.cast(ids, tf.float32),
    "cast u8 to f32": lambda pixels: tf.cast(pixels, tf.float32),
    "reshape": lambda matrix: tf.reshape(matrix, [-1, 4]),
    "concat axis 0": lambda matrix: tf.concat([matrix, matrix], 0),
    "concat axis 1": lambda matrix: tf.concat([matrix, matrix], 1),
    "stack axis 0": lambda matrix: tf.stack([matrix, matrix]),
    "stack axis -1": lambda matrix: tf.stack([matrix, matrix], -1),
    "pad": lambda matrix: tf.pad(matrix, [[1, 1], [2, 2]]),
    "slice": lambda matrix: matrix[:, 1:],
    "gather rows": lambda matrix, rows: tf.gather(matrix, rows),
    "gather columns": lambda matrix, columns: tf.gather(matrix, columns, axis=1),
    "one_hot": lambda matrix, rows: tf.one_hot(rows, matrix.shape[1]),
    "bucketize": lambda matrix: tf.raw_ops.Bucketize(input=matrix, boundaries=BOUNDARIES),
    "serialize_tensor": lambda matrix: tf.io.serialize_tensor(matrix),
    "parse_tensor": lambda proto: tf.io.parse_tensor(proto, tf.float32),
    "decode_raw": lambda raw: tf.io.decode_raw(raw, tf.float32),
    "decode_raw big-endian": lambda raw: tf.io.decode_raw(raw, tf.float32, little_endian=False),
    "fingerprint64": lambda words: tf.fingerprint(words),
    "to_hash_bucket_fast": lambda words: tf.strings.to_hash_bucket_fast(words, 1_000_003),
    "split at whitespace": lambda lines: tf.strings.split(lines),
    "split at separator": lambda lines: tf.strings.split(lines, " "),
    "to_number i64": lambda integers: tf.strings.to_number(integers, tf.int64),
    "to_number f32": lambda reals: tf.strings.to_number(reals, tf.float32),
    "gather strings": lambda words, picks: tf.gather(words, picks),
    "concat strings": lambda words: tf.concat([words, words], 0),
    "serialize_tensor strings": lambda words: tf.io.serialize_tensor(words),
    "parse_tensor strings": lambda words_proto: tf.io.parse_tensor(words_proto, tf.string),
    "ragged.from_row_splits": lambda values, splits: Ragged.from_row_splits(values, splits),
    "ragged.from_nested_row_splits": lambda values, outer_splits, splits: (
        Ragged.from_nested_row_splits(values, [outer_splits, splits])
    ),
    "ragged.from_row_lengths": lambda values, lengths: Ragged.from_row_lengths(values, lengths),
    "ragged.from_value_rowids": lambda values, row_ids: Ragged.from_value_rowids(values, row_ids),
    "ragged.to_dense": lambda ragged: ragged.to_tensor(),
    "ragged.from_dense padding": lambda padded: Ragged.from_tensor(padded, padding=0.0),
    "ragged.from_dense lengths": lambda padded, lengths: Ragged.from_tensor(padded, lengths),
    "ragged.to_sparse": lambda ragged: ragged.to_sparse(),
    "ragged.from_sparse": lambda left_aligned: Ragged.from_sparse(left_aligned),
    "ragged.row_lengths": lambda ragged: ragged.row_lengths(),
    "ragged.bounding_shape": lambda ragged: ragged.bounding_shape(),
    "ragged.row": lambda ragged: ragged[3],
    "ragged.slice_rows": lambda ragged: ragged[1:],
    "ragged.slice_each_row": lambda ragged: ragged[:, 1:],
    "ragged.concat axis 0": lambda ragged: tf.concat([ragged, ragged], 0),
    "ragged.concat axis 1": lambda ragged: tf.concat([ragged, ragged], 1),
    "ragged.merge_dims": lambda nested: nested.merge_dims(1, 2),
    "ragged.reduce_sum": lambda ragged: tf.reduce_sum(ragged, 1),
    "ragged.reduce_mean": lambda ragged: tf.reduce_mean(ragged, 1),
    "ragged.reduce_max": lambda ragged: tf.reduce_max(ragged, 1),
    "sparse.to_dense": lambda sparse: tf.sparse.to_dense(sparse),
    "sparse.from_dense": lambda mostly_zero: tf.sparse.from_dense(mostly_zero),
    "sparse.reorder": lambda mixed: tf.sparse.reorder(mixed),
    "sparse.concat axis 0": lambda sparse: tf.sparse.concat(0, [sparse, sparse]),
    "sparse.concat axis 1": lambda sparse: tf.sparse.concat(1, [sparse, sparse]),
    "sparse.reshape": lambda sparse: tf.sparse.reshape(sparse, [-1, 4]),
}


def shared_inputs(rows: int, columns: int) -> Inputs:
    """The dense tensors that both sides start from."""
    rng = np.random.default_rng(1)
    matrix = rng.normal(0, 100, (rows, columns)).astype(np.float32)
    mostly_zero = matrix * (rng.random(matrix.shape) < 0.05)
    lengths = rng.integers(0, columns // 4, 2 * rows)
    letters = rng.integers(ord("a"), ord("z"), (8 * rows, 14), np.uint8)
    words = [word[: rng.integers(2, 15)].tobytes() for word in letters]
    arrays = {
        "matrix": matrix,
        "ids": rng.integers(0, 50_000, matrix.shape),
        "rows": rng.integers(0, rows, rows),
        "columns": rng.integers(0, columns, columns),
        "boundaries": np.array(BOUNDARIES, np.float32),
        "words": words,
        "picks": rng.integers(0, len(words), len(words)),
        "lines": [b" ".join(words[start : start + 8]) for start in range(0, len(words), 8)],
        "raw": [row.tobytes() for row in matrix],
        "integers": [str(number) for number in rng.integers(-(10**6), 10**6, len(words))],
        "reals": [f"{number:.4f}" for number in rng.normal(0, 100, len(words))],
        "values": rng.normal(0, 100, lengths.sum()).astype(np.float32),
        "lengths": lengths,
        "row_ids": np.repeat(np.arange(len(lengths)), lengths),
        "outer_splits": np.arange(0, len(lengths) + 1, 4),
        "mostly_zero": mostly_zero,
        "order": rng.permutation(np.count_nonzero(mostly_zero)),
    }
    return {name: tf.constant(array) for name, array in arrays.items()}


def derived_inputs(shared: Inputs) -> Inputs:
    ragged = Ragged.from_row_lengths(shared["values"], shared["lengths"])
    sparse = tf.sparse.from_dense(shared["mostly_zero"])
    indices, values = (tf.gather(part, shared["order"]) for part in (sparse.indices, sparse.values))
    return {
        "halves": tf.cast(shared["matrix"], tf.float16),
        "pixels": tf.cast(shared["ids"], tf.uint8),
        "proto": tf.io.serialize_tensor(shared["matrix"]),
        "words_proto": tf.io.serialize_tensor(shared["words"]),
        "ragged": ragged,
        "splits": ragged.row_splits,
        "nested": Ragged.from_row_splits(ragged, shared["outer_splits"]),
        "padded": ragged.to_tensor(),
        "left_aligned": ragged.to_sparse(),
        "sparse": sparse,
        "mixed": tf.SparseTensor(indices, values, sparse.dense_shape),
    }


def seconds_per_step(op: Callable[..., Any], copies: list[list[Any]]) -> float:
    """The time of a loop step that applies `op` to each list of arguments."""

    @tf.function(autograph=False)
    def loop(steps: tf.Tensor, copies: list[list[Any]]) -> Any:
        def body(step: tf.Tensor) -> list[tf.Tensor]:
            outputs = [op(*arguments) for arguments in copies]
            with tf.control_dependencies(tf.nest.flatten(outputs, expand_composites=True)):
                return [step + 1]

        return tf.while_loop(lambda step: step < steps, body, [0], parallel_iterations=1)

    traced = loop.get_concrete_function(tf.constant(0), copies)

    def seconds(steps: int) -> float:
        count, start = tf.constant(steps), time.perf_counter()
        traced(count, copies)
        return time.perf_counter() - start

    seconds(1)
    call, steps = min(seconds(0) for _ in range(3)), 1
    while seconds(steps) < SECONDS_PER_LOOP:
        steps *= 4
    return (statistics.median(seconds(steps) for _ in range(3)) - call) / steps


def time_tensorflow(op: Callable[..., Any], inputs: Inputs, empty_step: float) -> float:
    arguments = [inputs[name] for name in op.__code__.co_varnames[: op.__code__.co_argcount]]
    graph = tf.function(op, autograph=False).get_concrete_function(*arguments).graph
    copies = COPIES if len(graph.get_operations()) <= FEW_NODES else 1
    step = seconds_per_step(op, [arguments])
    if copies > 1 and step < 20 * empty_step:
        return (seconds_per_step(op, [arguments] * copies) - empty_step) / copies
    return step - empty_step


class Timing(NamedTuple):
    ratio: float
    name: str
    size: str
    theirs: float
    ours: float
    bytes: int | None


def compare(size: str, names: list[str]) -> tuple[list[Timing], float]:
    """The timing of each op, and the bytes a second of a plain copy of the dense input."""
    inputs = shared_inputs(*SIZES[size])
    with tempfile.TemporaryDirectory() as folder:
        for name, tensor in inputs.items():
            (Path(folder) / name).write_bytes(tf.io.serialize_tensor(tensor).numpy())
        report = run(PROGRAM, folder)
    copy = report.pop("copy")
    if unpaired := report.keys() ^ OPS.keys():
        raise SystemExit(f"only one side has {sorted(unpaired)}")
    inputs |= derived_inputs(inputs)
    empty_step, timings = seconds_per_step(lambda: [], [[]]), []
    for name in names:
        theirs, ours = time_tensorflow(OPS[name], inputs, empty_step), report[name]["seconds"]
        timings.append(Timing(theirs / ours, name, size, theirs, ours, report[name]["bytes"]))
    return timings, copy["bytes"] / copy["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench ops", description=__doc__)
    parser.add_argument("words", nargs="*", help="show only ops whose name has one of these")
    words = parser.parse_args().words or [""]
    names = [name for name in OPS if any(word in name for word in words)]
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    # This pass would remove the ops, since nothing reads their results.
    tf.config.optimizer.set_experimental_options({"dependency_optimization": False})

    (small, _), (large, bandwidth) = compare("small", names), compare("large", names)
    print_row(["Op", "Input", "TensorFlow, µs", "feedrace, µs", "Ratio", "GB/s"])
    print_row(["---"] * 2 + ["---:"] * 4)
    for one in sorted(small + large):
        times = [f"{1e6 * seconds:,.2f}" for seconds in (one.theirs, one.ours)]
        rate = f"{one.bytes / one.ours / 1e9:.1f}" if one.bytes else ""
        print_row([one.name, one.size, *times, f"{one.ratio:.1f}", rate])
    print(f"\nA plain copy of the large input reads and writes {bandwidth / 1e9:.1f} GB/s.")


if __name__ == "__main__":
    main()
