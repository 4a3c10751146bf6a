"""Inputs of shapes that the main workloads do not have, and any other files repeated to size."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.random import Generator

from make_data import WORKLOADS, Json, Workload, blobs, example, fixed, floats, ints, tabular

PREFIX = "experiment/ranking/candidate/engagement/last_seven_days/"
REPEATED_BYTES = 400_000_000
MOST_REPEATS = 300_000


def wide(rng: Generator) -> bytes:
    return example({f"feature_{i}": floats([rng.normal()]) for i in range(2000)})


def long_keys(rng: Generator) -> bytes:
    return example({f"{PREFIX}{i}": ints([rng.integers(2**20)]) for i in range(40)})


def random_order(rng: Generator) -> bytes:
    """Messages merge when they are joined, so the entries of the map can be put in any order."""
    features = tf.train.Example.FromString(tabular(rng)).features.feature
    entries = [
        tf.train.Features(feature={key: features[key]}).SerializeToString()
        for key in rng.permutation(sorted(features))
    ]
    # Field 1 of a list of bytes is encoded as that of an Example is.
    return tf.train.BytesList(value=[b"".join(entries)]).SerializeToString()


def short_strings(rng: Generator) -> bytes:
    def words(count: int) -> tf.train.Feature:
        return blobs(rng.bytes(size) for size in rng.integers(1, 9, count))

    return example({f"field_{i}": words(1) for i in range(10)} | {"words": words(100)})


def negative(rng: Generator) -> bytes:
    """A negative number takes ten bytes."""
    scalars = {f"change_{i}": ints([rng.integers(-1000, 1000)]) for i in range(10)}
    return example(scalars | {"samples": ints(rng.integers(-30_000, 30_000, 256))})


def huge(rng: Generator) -> bytes:
    return example({"volume": blobs([rng.bytes(100_000_000)]), "id": ints([rng.integers(2**40)])})


def features(count: int, key: Callable[[int], str], dtype: str) -> Json:
    return {key(i): fixed(dtype) for i in range(count)}


WORDS = {"words": {"kind": "ragged", "dtype": "bytes", "partitions": []}}
SPECS = {
    "wide": features(5, lambda i: f"feature_{397 * i + 1}", "float32"),
    "long keys": features(40, lambda i: f"{PREFIX}{i}", "int64"),
    "short strings": features(10, lambda i: f"field_{i}", "bytes") | WORDS,
    "negative": features(10, lambda i: f"change_{i}", "int64") | {"samples": fixed("int64", 256)},
    "huge": {"volume": fixed("bytes"), "id": fixed("int64")},
}
SPEC = {name: {"features": spec} for name, spec in SPECS.items()}
TABULAR = replace(WORKLOADS["tabular"], records=320_000, distinct=4000)
UNUSUAL = {
    "5 of 2,000 features": Workload(wide, SPEC["wide"], 4000, 50, 256),
    "long keys": Workload(long_keys, SPEC["long keys"], 100_000, 4000, 1024),
    "keys in random order": replace(TABULAR, make_record=random_order),
    "short strings": Workload(short_strings, SPEC["short strings"], 200_000, 2000, 256),
    "negative integers": Workload(negative, SPEC["negative"], 200_000, 4000, 256),
    "batches of 1": replace(TABULAR, records=16_000, batch=1),
    "batches of 65,536": replace(TABULAR, records=640_000, batch=65_536),
    "records of 100 MB": Workload(huge, SPEC["huge"], 16, 1, 1),
    "one file": replace(TABULAR, records=640_000, shards=1),
    "one gzip file": replace(TABULAR, records=160_000, shards=1, compression="GZIP"),
    "files of 10 records": replace(TABULAR, records=100_000, shards=10_000),
}


def repeated(file: Path, spec: Json) -> Workload | None:
    """The records of a file over and over, compressed as they were, unless it has none."""
    for compression in "", "GZIP", "ZLIB":
        try:
            records = list(tf.data.TFRecordDataset(str(file), compression).as_numpy_iterator())
            break
        except tf.errors.DataLossError:
            records = []
    if not records or not any(spec.values()):
        return None
    size = sum(map(len, records)) // len(records)
    count = min(REPEATED_BYTES // size // (4 if compression else 1), MOST_REPEATS)
    cycle = itertools.cycle(records)
    batch = int(np.clip(4_000_000 // size, 1, 256))
    return Workload(lambda _: next(cycle), spec, count, len(records), batch, compression)
