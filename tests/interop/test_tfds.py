"""Folders that TFDS writes read the same in feedrace as in TFDS."""

import json

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

import feedrace as fr
from tfds_writer import write

F = tfds.features
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = [np.bool_, *INTEGERS, np.float16, np.float32, np.float64]
JPEG_TOLERANCE = 8
random = np.random.default_rng(1)


def array(dtype, *shape):
    if dtype in INTEGERS:
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return np.asarray(random.normal(size=shape).round(0 if dtype == np.bool_ else 9), dtype)


def tensor(dtype, shape, encoding="none", **options):
    return F.Tensor(shape=shape, dtype=dtype, encoding=encoding, **options)


def smooth(n):
    return np.broadcast_to(np.arange(16, dtype=np.uint8)[:, None, None] * 8 + n, (16, 24, 3))


def of_every_dtype(shape, encoding):
    features = {dtype.__name__: tensor(dtype, shape, encoding) for dtype in NUMBERS}
    return features, lambda n: {dtype.__name__: array(dtype, *shape) for dtype in NUMBERS}


STEP = {
    "action": tensor(np.float32, (7,)),
    "is_last": F.Scalar(np.bool_),
    "depth": tensor(np.uint16, (2, 3), "zlib"),
    "points": tensor(np.float64, (None, 3), "bytes"),
    "words": F.Sequence(F.Text()),
    "observation": {"image": F.Image(shape=(4, 5, 3)), "text": F.Text()},
}


def step(n):
    return {
        "action": array(np.float32, 7),
        "is_last": n == 2,
        "depth": array(np.uint16, 2, 3),
        "points": array(np.float64, n + 1, 3),
        "words": ["mill"] * n,
        "observation": {"image": array(np.uint8, 4, 5, 3), "text": f"step {n}"},
    }


# Each is a feature, and what makes its value in example n, for n from 0 to 3.
CASES = {
    "scalars": of_every_dtype((), "none"),
    "tensors": of_every_dtype((2, 3), "none"),
    "bytes": of_every_dtype((2, 3), "bytes"),
    "zlib": of_every_dtype((2, 3), "zlib"),
    "scalar_bytes": of_every_dtype((), "bytes"),
    "strings": (tensor(np.str_, (2,)), lambda n: ["é" * n, "race"]),
    "open_first": (tensor(np.int32, (None, 2)), lambda n: array(np.int32, n, 2)),
    "open_middle": (tensor(np.float32, (2, None, 3)), lambda n: array(np.float32, 2, n, 3)),
    "open_bytes": (tensor(np.int16, (2, None), "bytes"), lambda n: array(np.int16, 2, n + 1)),
    "dynamic": (tensor(np.float32, (None, None, 2), "zlib"), lambda n: array(np.float32, n, 3, 2)),
    "optional": (
        {dtype.__name__: tensor(dtype, (), optional=True) for dtype in (np.int32, np.float32)},
        lambda n: {"int32": n or None, "float32": n or None},
    ),
    "text": (F.Text(), lambda n: "水" * n),
    "label": (F.ClassLabel(names=["mill", "race", "weir"]), lambda n: n - 1),
    "box": (F.BBoxFeature(), lambda n: F.BBox(0.1 * n, 0.0, 0.5, 1.0)),
    "translation": (F.Translation(["de", "en"]), lambda n: {"de": "Mühle" * n, "en": "mill"}),
    "languages": (
        F.TranslationVariableLanguages(["de", "en"]),
        lambda n: {"de": ["Mühle"] * n, "en": "mill"},
    ),
    "audio": (F.Audio(sample_rate=8000), lambda n: array(np.int64, 5 * n)),
    "png": (F.Image(), lambda n: array(np.uint8, n + 1, 3, 3)),
    "grey": (F.Image(shape=(None, 4, 1)), lambda n: array(np.uint8, n + 1, 4, 1)),
    "alpha": (F.Image(shape=(2, 2, 4)), lambda n: array(np.uint8, 2, 2, 4)),
    "deep": (F.Image(shape=(2, 3, 1), dtype=np.uint16), lambda n: array(np.uint16, 2, 3, 1)),
    "depth": (F.Image(shape=(2, 3, 1), dtype=np.float32), lambda n: array(np.float32, 2, 3, 1)),
    "jpeg": (F.Image(shape=(16, 24, 3), encoding_format="jpeg"), smooth),
    "segments": (F.LabeledImage(labels=["sky", "sea"]), lambda n: array(np.uint8, 2, 2, 1) % 2),
    "video": (F.Video((None, 2, 3, 3)), lambda n: list(array(np.uint8, n, 2, 3, 3))),
    "nested": (
        {"a": {"b": {"c": np.int64}, "b/slash": F.Text()}},
        lambda n: {"a": {"b": {"c": n}, "b/slash": "x"}},
    ),
    "sequence": (
        F.Sequence({"box": F.BBoxFeature(), "label": F.ClassLabel(num_classes=5)}),
        lambda n: [{"box": F.BBox(0.0, 0.1, 0.2, 0.3), "label": k} for k in range(n)],
    ),
    "fixed_sequence": (F.Sequence(tensor(np.int8, (2,)), 3), lambda n: array(np.int8, 3, 2)),
    "packed_sequence": (F.Sequence(tensor(np.int8, (2,), "zlib")), lambda n: array(np.int8, n, 2)),
    "dynamic_sequence": (
        F.Sequence(tensor(np.int8, (None, None), "bytes")),
        lambda n: array(np.int8, n + 1, 2, n + 1),
    ),
    "image_sequence": (F.Sequence(F.Image()), lambda n: array(np.uint8, n, 2, 2, 3)),
    "ragged": (
        F.Sequence(F.Sequence(tensor(np.int32, (2,)))),
        lambda n: [array(np.int32, k, 2) for k in range(n)],
    ),
    "ragged_thrice": (
        F.Sequence({"words": F.Sequence(F.Sequence(F.Text()))}),
        lambda n: [{"words": [["a"] * j for j in range(k)]} for k in range(n)],
    ),
    "ragged_images": (
        F.Sequence(F.Sequence(F.Image(shape=(2, 2, 3)))),
        lambda n: [array(np.uint8, k, 2, 2, 3) for k in range(n + 1)],
    ),
    "steps": (F.Dataset(STEP), lambda n: [step(k) for k in range(n)]),
    "dataset_of_scalars": (F.Dataset(np.int32), lambda n: range(n)),
}


def plain(value):
    """Dtypes, shapes and values, in which a nested dataset is a list of its elements."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, tf.data.Dataset):
        return [plain(each) for each in value]
    if isinstance(value, tf.RaggedTensor | fr.RaggedTensor):
        return plain(value.flat_values), [np.array(s).tolist() for s in value.nested_row_splits]
    value = value.numpy() if isinstance(value, tf.Tensor) else value
    value = np.asarray(value, object) if isinstance(value, bytes) else np.asarray(value)
    return value.dtype.name, value.shape, value.tolist()


def theirs(folder, split):
    return tfds.builder_from_directory(folder).as_dataset(split)


def ours(folder, feature):
    """Each example, with a nested dataset cut into its elements."""
    examples = fr.tfds.load(folder, split="train")
    if not isinstance(feature, F.Dataset):
        return [plain(example) for example in examples]
    rows = (examples.skip(n).take(1) for n in range(len(examples)))
    return [{"x": [plain(row["x"]) for row in each.unbatch()]} for each in rows]


@pytest.mark.parametrize("name", CASES)
def test_each_type_of_feature(tmp_path, name):
    feature, make = CASES[name]
    folder = write(tmp_path, {"x": feature}, {"train": [{"x": make(n)} for n in range(4)]})
    expected, found = [plain(each) for each in theirs(folder, "train")], ours(folder, feature)
    if name == "jpeg":
        pixels = [np.array([each["x"][2] for each in side]) for side in (expected, found)]
        assert np.abs(pixels[0] - pixels[1]).max() <= JPEG_TOLERANCE
        expected, found = ([each["x"][:2] for each in side] for side in (expected, found))
    assert found == expected
    assert len(found) == 4

    # The form that TFDS wrote before the present one.
    older = tfds.builder_from_directory(folder).info.features.to_json()
    examples = [plain(each) for each in fr.tfds.load(folder, split="train")]
    (folder / "features.json").write_text(json.dumps(older))
    assert [plain(each) for each in fr.tfds.load(folder, split="train")] == examples


@pytest.mark.parametrize("name", ["scalars", "zlib", "alpha", "depth", "fixed_sequence", "nested"])
def test_batches(tmp_path, name):
    feature, make = CASES[name]
    folder = write(tmp_path, {"x": feature}, {"train": [{"x": make(n)} for n in range(5)]})
    batches = fr.tfds.load(folder, split="train").batch(3)
    assert list(map(plain, batches)) == list(map(plain, theirs(folder, "train").batch(3)))


def test_class_names(tmp_path):
    features = {"objects": F.Sequence({"kind/of": F.ClassLabel(names=["mill", "weir"])})}
    folder = write(tmp_path, features, {"train": [{"objects": []}]})
    assert fr.tfds.Folder(folder).class_names("objects/kind/of") == ["mill", "weir"]


class Doubled(F.Tensor):
    def decode_example(self, stored):
        return 2 * stored


def test_a_class_of_the_authors_own_is_named_and_can_be_left_out_or_read_raw(tmp_path):
    features = {"id": np.int64, "odd": Doubled(shape=(2,), dtype=np.int32)}
    folder = write(tmp_path, features, {"train": [{"id": 7, "odd": [1, 2]}]})
    with pytest.raises(fr.Error, match='"odd".*Doubled'):
        fr.tfds.load(folder, split="train")
    assert list(fr.tfds.load(folder, split="train", without="odd")) == [{"id": 7}]
    (raw,) = fr.tfds.load(folder, split="train", raw="odd")
    assert plain(raw["odd"]) == ("int64", (2,), [1, 2])


@pytest.fixture(scope="module", params=[False, True], ids=["shuffled", "ordered"])
def numbers(request, tmp_path_factory):
    splits = {"train": range(750), "test": range(1000, 1025)}
    examples = {name: [{"n": n} for n in values] for name, values in splits.items()}
    data_dir = tmp_path_factory.mktemp("data")
    options = {"shards": 19, "configs": ["usual", "other"], "ordered": request.param}
    return data_dir, write(data_dir, {"n": np.int64}, examples, **options)


SPLITS = """
train all test+train train[:90%] train[90%:] train[:500] train[-7:] train[123:-321] train[:1_00]
train[-10%:] train[:-33%] train[33.3%:66.7%] train[1%:3%] test[:10%] test[:30%] test[50%:]
train[:4shard] train[3shard] train[-1shard] train[-3shard:-1shard] train[17shard:99shard]
train[:10%]+train[5%:15%]+test[:3]
"""


@pytest.mark.parametrize("split", SPLITS.split())
def test_a_split_has_the_same_examples_in_the_same_order(numbers, split):
    data_dir, folder = numbers
    expected = [int(each["n"]) for each in theirs(folder, split)]
    dataset = fr.tfds.load("made", split=split, data_dir=data_dir)
    assert [int(each["n"]) for each in dataset] == expected
    assert len(dataset) == len(expected)
