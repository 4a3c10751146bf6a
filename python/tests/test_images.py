"""`feedrace.image` and `Dataset.decode_images`."""

import base64
import json
import pickle
import zlib

import numpy as np
import pytest

import feedrace as fr
from feedrace.image import CenterCrop, CentralSquare, RandomCrop, RandomResizedCrop, Recipe
from support import ROOT

LINES = (ROOT / "tests/conformance/cases/images.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]
PIXELS = np.random.default_rng(1).integers(256, size=(20, 30, 3), dtype=np.uint8)
PNG = fr.image.encode_png(PIXELS)
AUGMENT = Recipe(channels=3, crop=RandomResizedCrop(), size=(9, 11), flip=0.5, hue=0.1)


def parsed(images):
    with fr.io.TFRecordWriter("images") as writer:
        for image in images:
            writer.write({"image": image})
    return fr.TFRecordDataset("images").parse({"image": fr.io.FixedLenFeature([], fr.string)})


def pixels_of(batches):
    return np.concatenate([batch["image"] for batch in batches])


def test_decoding_gives_the_pixels_of_tensorflow():
    results = [(case, result) for case in CASES for result in case.get("results", [])]
    assert results
    for case, result in results:
        encoded = base64.b64decode(case["image"])
        pixels = fr.io.decode_image(encoded, result["channels"], result["dtype"])
        assert (list(pixels.shape), pixels.dtype) == (result["shape"], result["dtype"])
        assert zlib.crc32(pixels.astype("<u2").tobytes()) == result["crc"], case["name"]


def test_resizing_gives_the_values_of_tensorflow():
    cases = [case for case in CASES if case["op"] == "resize"]
    assert cases
    for case in cases:
        pixels = np.frombuffer(base64.b64decode(case["pixels"]), np.uint8).reshape(case["shape"])
        resized = fr.image.resize(pixels, case["size"], case["method"], antialias=case["antialias"])
        expected = np.frombuffer(base64.b64decode(case["expected"]), "<f4")
        np.testing.assert_allclose(resized.ravel(), expected, atol=0.003, rtol=0)


def test_a_recipe_crops_flips_normalizes_and_orders_the_axes():
    mean = np.array([0.1, 0.2, 0.3])
    recipe = Recipe(crop=CenterCrop((10, 10)), flip=1, mean=mean, std=0.5, channels_first=True)
    expected = ((PIXELS[5:15, 10:20][:, ::-1] / 255 - mean) / 0.5).transpose(2, 0, 1)
    for images in (PNG, PIXELS):
        assert recipe(images).dtype == np.float32
        np.testing.assert_allclose(recipe(images), expected, atol=1e-6)
    np.testing.assert_array_equal(Recipe(crop=CentralSquare())(PNG), PIXELS[:, 5:25])


def test_draws_survive_threads_pickling_and_a_resume():
    batches = parsed([PNG] * 20).decode_images("image", AUGMENT, seed=7).batch(4).epoch(0)
    assert batches.element_spec["image"].shape == (None, 9, 11, 3)
    expected = pixels_of(batches)
    assert len({image.tobytes() for image in expected}) == 20
    np.testing.assert_array_equal(pixels_of(pickle.loads(pickle.dumps(batches))), expected)
    first = iter(batches)
    next(first)
    np.testing.assert_array_equal(pixels_of(batches.resume(first.checkpoint())), expected[4:])


def test_the_frames_of_a_nested_window_share_a_draw():
    windows = fr.Dataset.from_tensors({"camera": {"rgb": [PNG, PNG, b""]}})
    recipe = Recipe(crop=RandomCrop((5, 5)), share_draws=True, empty_as_zeros=True)
    (window,) = windows.decode_images(("camera", "rgb"), recipe)
    first, second, padding = window["camera"]["rgb"]
    assert (first == second).all() and first.any() and not padding.any()


def test_the_ops_run_in_map_features():
    shrink = {"image": lambda image: fr.image.resize(fr.io.decode_png(image), (4, 6))}
    (element,) = parsed([PNG]).map_features(shrink)
    np.testing.assert_array_equal(element["image"], fr.image.resize(PIXELS, (4, 6)))


def test_a_cut_image_costs_one_element_and_says_where():
    decoded = parsed([PNG, PNG[:-40], PNG]).decode_images("image")
    with pytest.raises(fr.errors.DataLossError, match="the PNG is cut short") as raised:
        list(decoded)
    assert (raised.value.record, raised.value.feature) == (1, "image")
    assert len(list(decoded.ignore_errors())) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: AUGMENT(PNG),
        lambda: parsed([]).map_features({"image": lambda image: AUGMENT(image, seed=1)}),
        lambda: parsed([]).decode_images("image", Recipe(size=(2, 2), method="cubic")),
        lambda: Recipe(crop=(1, 2))(PNG),
        lambda: Recipe(max_pixels=599)(PNG),
        lambda: Recipe(mean=[0, 0])(PNG),
    ],
)
def test_senseless_calls_are_refused(call):
    with pytest.raises(fr.errors.InvalidArgumentError):
        call()


@pytest.mark.parametrize("size", [224, (224, 224, 3), (-1, 224), (112.0, 112.0)])
def test_a_wrong_size_is_named(size):
    with pytest.raises(fr.errors.InvalidArgumentError, match=r"\(height, width\)"):
        Recipe(size=size)


def test_recipes_with_different_crops_differ():
    assert Recipe(crop=CenterCrop((5, 5))) != Recipe(crop=RandomCrop((5, 5)))
    assert Recipe(crop=CenterCrop((5, 5))) == Recipe(crop=CenterCrop((5, 5)))
