"""Writes robot episodes with TFDS, and runs the job of `rlds.rs` on them with TFDS and tf.data."""

import argparse
import json
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

import tfds_writer

EPISODES, SHARDS = 300, 8
HISTORY, HORIZON = 2, 4
BUFFER, BATCH = 10_000, 128
WARM_UP_BATCHES, TIMED_SECONDS = 10, 2.0
AUTOTUNE = tf.data.AUTOTUNE
Nest = dict[str, Any]


def episodes(size: int) -> Iterator[Nest]:
    """Each is a camera that pans over a scene of smooth shapes and fine grain."""
    random = np.random.default_rng(1)
    for number in range(EPISODES):
        length, side = int(random.integers(20, 61)), size + 64
        shapes = tf.image.resize(random.uniform(0, 255, (side // 16, side // 16, 3)), (side, side))
        scene = np.clip(shapes + random.normal(0, 3, (side, side, 1)), 0, 255).astype(np.uint8)
        steps = []
        for step in range(length):
            frame = tf.io.encode_jpeg(scene[step : step + size, step : step + size]).numpy()
            action, state = random.normal(size=(2, 7)).astype(np.float32)
            steps.append(
                {
                    "action": action,
                    "is_last": step == length - 1,
                    "language_embedding": random.normal(size=512).astype(np.float32),
                    "language_instruction": f"put block {number} in the bowl",
                    "observation": {"image": frame, "state": state},
                }
            )
        yield {"episode_metadata": {"episode_id": number}, "steps": steps}


def write(data_dir: Path, size: int) -> None:
    def vector(length: int) -> Any:
        return tfds.features.Tensor(shape=(length,), dtype=np.float32)

    image = tfds.features.Image(shape=(size, size, 3), encoding_format="jpeg")
    step = {
        "action": vector(7),
        "is_last": np.bool_,
        "language_embedding": vector(512),
        "language_instruction": tfds.features.Text(),
        "observation": {"image": image, "state": vector(7)},
    }
    features = {"episode_metadata": {"episode_id": np.int32}, "steps": tfds.features.Dataset(step)}
    tfds_writer.write(data_dir, features, {"train": episodes(size)}, shards=SHARDS)


def to_windows(episode: Nest) -> Nest:
    """All windows of an episode at once, which is far faster than `window` on its steps."""
    steps = episode["steps"]
    numbers = tf.range(tf.shape(steps["action"])[0])[:, None]
    past, future = numbers + tf.range(1 - HISTORY, 1), numbers + tf.range(HORIZON)
    return {
        "action": tf.gather(tf.pad(steps["action"], [[0, HORIZON - 1], [0, 0]]), future),
        "action_mask": future < tf.size(numbers),
        "image": tf.gather(steps["observation"]["image"], tf.maximum(past, 0)),
        "state": tf.gather(steps["observation"]["state"], tf.maximum(past, 0)),
        "observation_mask": past >= 0,
        "language_instruction": steps["language_instruction"],
    }


def decode(window: Nest) -> Nest:
    frames = [tf.io.decode_jpeg(frame, 3) for frame in tf.unstack(window["image"], HISTORY)]
    return window | {"image": tf.stack(frames)}


def job(folder: Path, is_shuffled: bool) -> Any:
    builder = tfds.builder_from_directory(folder)
    wanted = {"action": True, "language_instruction": True, "observation": True}
    whole = {"steps": tfds.decode.SkipDecoding()}
    decoders = tfds.decode.PartialDecoding({"steps": wanted}, decoders=whole)
    uncached = tfds.ReadConfig(try_autocache=False)
    dataset = builder.as_dataset("train", decoders=decoders, read_config=uncached).repeat()
    windows = dataset.map(to_windows, AUTOTUNE).unbatch()
    windows = windows.shuffle(BUFFER, 1) if is_shuffled else windows
    return windows.map(decode, AUTOTUNE).batch(BATCH).prefetch(AUTOTUNE)


def digest(folder: Path) -> Nest:
    batch = next(job(folder, is_shuffled=False).as_numpy_iterator())
    batch["image"] = batch["image"].mean(axis=(2, 3, 4))
    del batch["language_instruction"]
    return {name: tensor.ravel().tolist() for name, tensor in batch.items()}


def measure(folder: Path) -> Nest:
    dataset = job(folder, is_shuffled=True)
    started, batches = time.perf_counter(), iter(dataset)
    next(batches)
    first_seconds = time.perf_counter() - started
    # The tuner needs a while to settle.
    for _ in range(WARM_UP_BATCHES):
        next(batches)
    while time.perf_counter() - started < first_seconds + 1:
        next(batches)
    began, count = time.perf_counter(), 0
    while time.perf_counter() - began < TIMED_SECONDS:
        count += len(next(batches)["action"])
    return {
        "steps_per_second": count / (time.perf_counter() - began),
        "first_seconds": first_seconds,
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["write", "digest", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=64, help="of the frames that are written")
    args = parser.parse_args()
    if args.check == "write":
        write(args.folder, args.size)
    else:
        print(json.dumps((digest if args.check == "digest" else measure)(args.folder)))


if __name__ == "__main__":
    main()
