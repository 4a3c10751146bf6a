"""The jobs with Python functions that compare_python.py times, in feedrace and in tf.data."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import feedrace as fr
from tensor_json import to_tf_features

AUTOTUNE = tf.data.AUTOTUNE
LINES, WORDS, ROW, BATCH = 30_000, 30_000, 512, 32
Job = tuple[str, int, dict[str, Any]]


def write_text(path: Path) -> dict[bytes, int]:
    """Lines of 5 to 120 words, which follow Zipf's law. Gives the vocabulary."""
    random = np.random.default_rng(0)
    words = [b"%x" % (number * 2654435761 % (1 << 4 * (4 + number % 5))) for number in range(WORDS)]
    lines = (random.zipf(1.2, random.integers(5, 121)) % WORDS for _ in range(LINES))
    path.write_bytes(b"".join(b" ".join(words[n] for n in line) + b"\n" for line in lines))
    return {word: number + 1 for number, word in enumerate(words)}


def tokenise_and_pack(path: Path) -> Job:
    """tf.data has no `pack`, so it only cuts the stream of tokens into rows, which is less work."""
    vocabulary = write_text(path)
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(list(vocabulary), np.array([*vocabulary.values()])), 0
    )

    def tokenise(line: bytes) -> list[int]:
        return list(map(vocabulary.__getitem__, line.split()))

    def in_python(line: Any) -> Any:
        tokens = tf.numpy_function(lambda line: np.array(tokenise(line)), [line], tf.int64)
        return tf.ensure_shape(tokens, [None])

    def hashed(lib: Any) -> Callable[[Any], Any]:
        return lambda text: lib.strings.to_hash_bucket_fast(lib.strings.split(text), WORDS)

    def looked_up(text: Any) -> Any:
        return table.lookup(tf.strings.split(text))

    def whole(function: Callable[[Any], Any]) -> Any:
        return theirs.batch(256).map(lambda lines: function(lines).flat_values, AUTOTUNE)

    ours, theirs = fr.data.TextLineDataset(path), tf.data.TextLineDataset(str(path))
    packed = {
        "feedrace, Python tokeniser": ours.map(tokenise),
        "feedrace, built-in hashing": ours.map_features({(): hashed(fr)}),
    }
    cut = {
        "tf.data, Python tokeniser": theirs.map(in_python),
        "tf.data, compiled lookup of each line": theirs.map(looked_up, AUTOTUNE),
        "tf.data, compiled lookup of 256 lines": whole(looked_up),
        "tf.data, compiled hashing of 256 lines": whole(hashed(tf)),
    }
    contenders = {name: tokens.pack(ROW).batch(BATCH) for name, tokens in packed.items()}
    contenders |= {name: one.rebatch(ROW * BATCH).prefetch(AUTOTUNE) for name, one in cut.items()}
    return "tokenise and pack", LINES, contenders


def each_record(folder: Path, count: int, transform: Callable[[Any, Any], Any]) -> Job:
    files, spec = sorted(map(str, folder.glob("part-*"))), (folder / "spec.json").read_text()

    def job(lib: Any, features: Any, numbers: Any, calls: int | None) -> Any:
        records = lib.data.TFRecordDataset(files).take(count)
        parse = lib.io.parse_single_example
        rows = records.map(lambda record: transform(numbers, parse(record, features)), calls)
        return rows.batch(256).prefetch(AUTOTUNE)

    theirs = to_tf_features(json.loads(spec))
    contenders = {
        "feedrace": job(fr, fr.io.Spec(spec), np, AUTOTUNE),
        "tf.data, compiled": job(tf, theirs, tf.math, None),
        "tf.data, compiled and parallel": job(tf, theirs, tf.math, AUTOTUNE),
    }
    return f"parse and transform each `{folder.name}` record", count, contenders


def all_jobs(data: Path, scratch: Path) -> Iterator[Job]:
    def scale(numbers: Any, row: Any) -> Any:
        return row | {"dense_0": numbers.log1p(numbers.abs(row["dense_0"]))}

    def mask(_: Any, row: Any) -> Any:
        return {"ids": row["input_ids"] * row["input_mask"], "label": row["label"] + 1}

    yield tokenise_and_pack(scratch / "text")
    yield each_record(data / "tabular", 30_000, scale)
    yield each_record(data / "tokens", 30_000, mask)
