"""What the training examples share: three spirals to tell apart, in TFRecord shards."""

import argparse
from pathlib import Path

import numpy as np

import feedrace as fr

CLASSES = 3
EPOCHS = 6
FEATURES = {
    "point": fr.io.FixedLenFeature([2], fr.float32),
    "label": fr.io.FixedLenFeature([], fr.int64),
}


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="for the data, and the state of a stopped run")
    parser.add_argument("--stop-after", type=int, help="steps; run again to resume")
    return parser.parse_args()


def write(folder: Path) -> None:
    """Writes the shards, unless they are there."""
    if any(folder.glob("train-*")):
        return
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for name, count in ("test@1", 2_000), ("train@4", 16_000):
        labels, radii = random.integers(CLASSES, size=count), random.uniform(0.2, 1, count)
        angles = 2 * np.pi * labels / CLASSES + 4 * radii + random.normal(0, 0.2, count)
        points = radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        with fr.io.TFRecordWriter(folder / f"{name}.tfrecord", sharded=True) as writer:
            for point, label in zip(points, labels, strict=True):
                writer.write({"point": point, "label": label})


def training_batches(folder: Path) -> fr.Dataset:
    records = fr.Dataset.list_files(folder / "train-*").interleave(fr.TFRecordDataset)
    return records.shuffle(4_000, seed=7).parse(FEATURES).batch(128, drop_remainder=True)


def test_batch(folder: Path) -> dict[str, np.ndarray]:
    return fr.TFRecordDataset(folder / "test-*").parse(FEATURES).batch(2_000).get_single_element()
