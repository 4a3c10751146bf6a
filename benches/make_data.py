"""Write the benchmark workloads with TensorFlow's own writer.

Each workload becomes OUT/NAME/ with eight shards, spec.json (the parse spec) and
workload.json (batch size, record count, compression).
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import ArrayLike

Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    make_record: Callable[[Generator], bytes]
    spec: Json
    records: int
    distinct: int  # shards draw from this many generated records
    batch: int
    compression: str = ""
    shards: int = 8


def ints(values: ArrayLike) -> tf.train.Feature:
    return tf.train.Feature(int64_list={"value": np.asarray(values, np.int64).tolist()})


def floats(values: ArrayLike) -> tf.train.Feature:
    return tf.train.Feature(float_list={"value": np.asarray(values).tolist()})


def blobs(values: Iterable[bytes]) -> tf.train.Feature:
    return tf.train.Feature(bytes_list={"value": list(values)})


def example(features: dict[str, tf.train.Feature]) -> bytes:
    return tf.train.Example(features={"feature": features}).SerializeToString()


def fixed(dtype: str, *shape: int, **extra: float) -> Json:
    return {"kind": "fixed", "dtype": dtype, "shape": list(shape), **extra}


def token_ids(rng: Generator, count: int) -> np.ndarray:
    """Log-uniform ids, so one-, two- and three-byte varints mix as in real text."""
    return np.exp(rng.uniform(np.log(30), np.log(30522), count)).astype(np.int64)


def tabular(rng: Generator) -> bytes:
    """A click log: 13 numbers and 26 hashed categories, a tenth of them missing."""
    features = {f"dense_{i}": floats([rng.lognormal()]) for i in range(13)}
    for i in range(26):
        features[f"category_{i}"] = ints([rng.integers(2 ** (6 + i))])
    features = {key: value for key, value in features.items() if rng.random() > 0.1}
    return example(features | {"label": ints([rng.integers(2)])})


def tokens(rng: Generator) -> bytes:
    """Masked-language-model pretraining: 512 padded tokens and 76 masked positions."""
    length = int(rng.integers(256, 513))
    mask = (np.arange(512) < length).astype(np.int64)
    return example(
        {
            "input_ids": ints(token_ids(rng, 512) * mask),
            "input_mask": ints(mask),
            "segment_ids": ints((np.arange(512) > length // 2) * mask),
            "masked_positions": ints(np.sort(rng.choice(length, 76, replace=False))),
            "masked_ids": ints(token_ids(rng, 76)),
            "masked_weights": floats(np.ones(76)),
            "label": ints([rng.integers(2)]),
        }
    )


def ragged(rng: Generator) -> bytes:
    """Sentences as flat values and row splits, with tags and a sparse vector."""
    splits = np.concatenate([[0], np.cumsum(rng.integers(0, 24, rng.integers(0, 12)))])
    index = np.sort(rng.choice(100_000, rng.integers(0, 30), replace=False))
    tags = rng.integers(5000, size=rng.integers(8))
    return example(
        {
            "words": ints(token_ids(rng, splits[-1])),
            "word_splits": ints(splits),
            "tags": blobs(b"tag-%d" % tag for tag in tags),
            "term_index": ints(index),
            "term_weight": floats(rng.random(len(index))),
            "label": ints([rng.integers(200)]),
        }
    )


def sequence(rng: Generator) -> bytes:
    """An episode of 20 to 200 steps as a SequenceExample."""
    steps = range(rng.integers(20, 201))
    lists = {
        "observation": [floats(rng.normal(size=16)) for _ in steps],
        "action": [ints([rng.integers(18)]) for _ in steps],
        "reward": [floats([rng.normal()]) for _ in steps],
    }
    return tf.train.SequenceExample(
        context={"feature": {"episode": ints([rng.integers(2**40)])}},
        feature_lists={"feature_list": {k: {"feature": v} for k, v in lists.items()}},
    ).SerializeToString()


def embeddings(rng: Generator) -> bytes:
    """Large float features: the work is reading, checksumming and one copy."""
    return example({"embedding": floats(rng.normal(size=16384)), "id": ints([rng.integers(2**40)])})


def rewards(rng: Generator) -> bytes:
    """Input of the loop workload, which turns each episode into discounted returns."""
    return example({"reward": floats(rng.normal(size=rng.integers(20, 201)))})


def images(rng: Generator) -> bytes:
    """A 500x375 JPEG with the falling spectrum of a photograph, and about its size in bytes."""
    frequency = np.hypot(np.fft.fftfreq(375)[:, None], np.fft.rfftfreq(500)) + 0.002
    noise = np.fft.rfft2(rng.normal(size=(4, 375, 500)))
    fields = np.fft.irfft2(noise / frequency ** np.array([1.0, 1.4, 1.4, 2.5])[:, None, None])
    luma, blue, red, busy = fields / fields.std(axis=(1, 2), keepdims=True)
    # Some regions are smooth and others full of detail.
    yuv = np.stack([0.5 + 0.25 * luma / (1 + np.exp(2 * busy)), 0.05 * blue, 0.05 * red], -1)
    pixels = tf.image.convert_image_dtype(tf.image.yuv_to_rgb(yuv), tf.uint8, saturate=True)
    jpeg = tf.io.encode_jpeg(pixels, quality=92).numpy()
    return example({"image": blobs([jpeg]), "label": ints([rng.integers(1000)])})


def step_feature(dtype: str, *shape: int) -> Json:
    return {"kind": "fixed_sequence", "dtype": dtype, "shape": list(shape), "allow_missing": False}


TABULAR = {
    "features": {f"dense_{i}": fixed("float32", default=0.0) for i in range(13)}
    | {f"category_{i}": fixed("int64", default=-1) for i in range(26)}
    | {"label": fixed("int64")}
}
TOKENS = {
    "features": {key: fixed("int64", 512) for key in ("input_ids", "input_mask", "segment_ids")}
    | {key: fixed("int64", 76) for key in ("masked_positions", "masked_ids")}
    | {"masked_weights": fixed("float32", 76), "label": fixed("int64")}
}
RAGGED = {
    "features": {
        "words": {
            "kind": "ragged",
            "dtype": "int64",
            "partitions": [{"row_splits": "word_splits"}],
        },
        "tags": {"kind": "varlen", "dtype": "bytes"},
        "terms": {
            "kind": "sparse",
            "dtype": "float32",
            "index_keys": ["term_index"],
            "value_key": "term_weight",
            "size": [100_000],
            "already_sorted": True,
        },
        "label": fixed("int64"),
    }
}
SEQUENCE = {
    "context": {"episode": fixed("int64")},
    "sequence": {
        "observation": step_feature("float32", 16),
        "action": step_feature("int64"),
        "reward": step_feature("float32"),
    },
}
EMBEDDINGS = {"features": {"embedding": fixed("float32", 16384), "id": fixed("int64")}}
REWARDS = {"features": {"reward": {"kind": "ragged", "dtype": "float32", "partitions": []}}}
IMAGES = {"features": {"image": fixed("bytes"), "label": fixed("int64")}}

WORKLOADS = {
    "tabular": Workload(tabular, TABULAR, 640_000, 20_000, 1024),
    "tokens": Workload(tokens, TOKENS, 200_000, 10_000, 256),
    "ragged": Workload(ragged, RAGGED, 960_000, 20_000, 256),
    "sequence": Workload(sequence, SEQUENCE, 48_000, 1_500, 64),
    "embeddings": Workload(embeddings, EMBEDDINGS, 16_000, 500, 64),
    "gzip": Workload(tabular, TABULAR, 320_000, 20_000, 1024, "GZIP"),
    "loop": Workload(rewards, REWARDS, 200_000, 20_000, 256),
    "images": Workload(images, IMAGES, 4_096, 512, 64),
}


def write(workload: Workload, folder: Path, rng: Generator, scale: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shards = workload.shards
    per_shard = max(1, int(workload.records * scale) // shards)
    pool = [workload.make_record(rng) for _ in range(min(workload.distinct, per_shard * shards))]
    suffix = {"": "", "GZIP": ".gz", "ZLIB": ".zz"}[workload.compression]
    for shard in range(shards):
        path = folder / f"part-{shard:05}-of-{shards:05}.tfrecord{suffix}"
        with tf.io.TFRecordWriter(str(path), workload.compression) as writer:
            for pick in rng.integers(len(pool), size=per_shard):
                writer.write(pool[pick])
    facts = {
        "batch": workload.batch,
        "records": per_shard * shards,
        "compression": workload.compression,
    }
    (folder / "spec.json").write_text(json.dumps(workload.spec, indent=1))
    (folder / "workload.json").write_text(json.dumps(facts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the record counts")
    args = parser.parse_args()
    for name in args.names or WORKLOADS:
        write(WORKLOADS[name], args.out / name, np.random.default_rng(args.seed), args.scale)
        print(name, "written", flush=True)


if __name__ == "__main__":
    main()
