"""Decoding, resizing and augmenting images, under the names of `tf.image`.

Sizes are `(height, width)`, and images are `[..., height, width, channels]`, of up to four
channels. Where an op takes an encoded image, it also takes a tensor of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._tracing import Placeholder, apply
from .dtypes import DTypeLike, name_of
from .errors import InvalidArgumentError
from .tensors import TensorLike

__all__ = [
    "CenterCrop",
    "CentralCrop",
    "CentralSquare",
    "RandomCrop",
    "RandomResizedCrop",
    "Recipe",
    "Window",
    "central_crop",
    "convert_image_dtype",
    "crop_to_bounding_box",
    "decode_and_crop_jpeg",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "encode_png",
    "extract_jpeg_shape",
    "extract_shape",
    "flip_left_right",
    "resize",
]

Method: TypeAlias = Literal["nearest", "bilinear", "bicubic", "lanczos3"]


class Window(NamedTuple):
    """This rectangle."""

    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class CenterCrop:
    """This size, from the centre."""

    size: Sequence[int]


@dataclass(frozen=True)
class CentralCrop:
    """This fraction of each side, from the centre."""

    fraction: float


@dataclass(frozen=True)
class CentralSquare:
    """A square of this fraction of the shorter side, from the centre."""

    fraction: float = 1.0


@dataclass(frozen=True)
class RandomCrop:
    """This size, from anywhere."""

    size: Sequence[int]


@dataclass(frozen=True)
class RandomResizedCrop:
    """A random fraction of the area and a random ratio of width to height, from anywhere."""

    area: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)


Crop: TypeAlias = Window | CenterCrop | CentralCrop | CentralSquare | RandomCrop | RandomResizedCrop


def _is_size(size: Sequence[int]) -> bool:
    sides = np.asarray(size)
    return sides.shape == (2,) and sides.dtype.kind in "iu" and bool(sides.min() > 0)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The steps from an image to a model's input, done as one and in the order of the fields.

    Hand it to `Dataset.decode_images`, or call it with encoded images or with pixels.

    >>> png = fr.image.encode_png(np.zeros((30, 40, 3), np.uint8))
    >>> crop = fr.image.RandomResizedCrop()
    >>> recipe = fr.image.Recipe(crop=crop, size=(8, 8), flip=0.5, channels_first=True)
    >>> recipe([png, png], seed=7).shape
    (2, 3, 8, 8)
    """

    channels: int = 0
    """1 for grey, 2 with alpha, 3 for RGB, 4 for RGBA, and 0 for the encoded image's own.

    Pixels keep the channels that they have.
    """
    max_pixels: int = 2**27
    """Larger images are refused before anything is allocated."""
    empty_as_zeros: bool = False
    """Whether an empty string is padding, which gives zeros."""
    crop: Crop | None = None
    size: Sequence[int] | None = None
    method: Method = "bilinear"
    antialias: bool = False
    flip: float = 0.0
    """The probability of swapping left and right."""
    brightness: float = 0.0
    """The most that is added or taken away, as a fraction of white."""
    contrast: float = 0.0
    """The contrast is scaled by 1 ± this."""
    saturation: float = 0.0
    """The saturation is scaled by 1 ± this."""
    hue: float = 0.0
    """The most that the hue turns either way, as a fraction of the circle, up to 0.5."""
    dtype: DTypeLike = None
    """`uint8`, `uint16`, or a float of 32 or 16 bits, in which white is 1."""
    mean: float | Sequence[float] | None = None
    """With `std`, gives `(value - mean) / std`, where white is 1; `float32` by default."""
    std: float | Sequence[float] | None = None
    channels_first: bool = False
    share_draws: bool = False
    """Whether the images along the last axis share one draw, as the frames of a window should."""

    def __post_init__(self) -> None:
        if self.size is not None and not _is_size(self.size):
            raise InvalidArgumentError(f"a size is (height, width) in pixels, not {self.size!r}")

    def __call__(self, images: TensorLike, seed: int | None = None) -> Any:
        """The same seed gives the same draws. A recipe that draws needs one."""
        if seed is None and not self._is_random:
            seed = 0
        elif seed is None or self._is_random and isinstance(images, Placeholder):
            raise InvalidArgumentError(
                "a random recipe needs a seed for each call: in a pipeline, use decode_images"
            )
        return apply("image", images, self, seed)

    @property
    def _is_random(self) -> bool:
        jitters = any((self.brightness, self.contrast, self.saturation, self.hue))
        return jitters or 0 < self.flip < 1 or isinstance(self.crop, RandomCrop | RandomResizedCrop)

    @property
    def _dtype_name(self) -> str | None:
        return None if self.dtype is None else name_of(self.dtype)

    @property
    def _normalization(self) -> tuple[list[float], list[float]] | None:
        if self.mean is None and self.std is None:
            return None
        mean, std = (0.0 if self.mean is None else self.mean, 1.0 if self.std is None else self.std)
        return np.ravel(mean).tolist(), np.ravel(std).tolist()


def decode_image(contents: TensorLike, channels: int | None = 0, dtype: DTypeLike = "uint8") -> Any:
    """Decodes a JPEG or a PNG, whichever it is.

    >>> png = fr.image.encode_png(np.array([[[1], [2]]], np.uint8))
    >>> fr.image.decode_image(png, channels=3).tolist()
    [[[1, 1, 1], [2, 2, 2]]]
    """
    return Recipe(channels=channels or 0, dtype=dtype)(contents)


decode_jpeg = decode_png = decode_image


def decode_and_crop_jpeg(
    contents: TensorLike, crop_window: Sequence[int], channels: int = 0
) -> Any:
    """Decodes only `[top, left, height, width]`, of a JPEG or a PNG.

    >>> png = fr.image.encode_png(np.array([[[1], [2]]], np.uint8))
    >>> fr.image.decode_and_crop_jpeg(png, [0, 1, 1, 1]).tolist()
    [[[2]]]
    """
    return Recipe(channels=channels, crop=Window(*crop_window))(contents)


def extract_shape(contents: TensorLike) -> Any:
    """The height, width and channels of a JPEG or a PNG, from its header.

    >>> fr.image.extract_shape(fr.image.encode_png(np.zeros((4, 6, 3), np.uint8))).tolist()
    [4, 6, 3]
    """
    return apply("image_shape", contents)


extract_jpeg_shape = extract_shape


def encode_png(image: TensorLike) -> Any:
    """Encodes one image of `uint8` or `uint16`, without loss.

    >>> fr.image.encode_png(np.zeros((4, 6, 1), np.uint16))[1:4]
    b'PNG'
    """
    return apply("encode_png", image)


def resize(
    images: TensorLike, size: Sequence[int], method: Method = "bilinear", *, antialias: bool = False
) -> Any:
    """Gives `float32` in the range of the input, except that `nearest` keeps the dtype.

    >>> fr.image.resize(np.array([[[0], [5]]], np.uint8), (1, 1)).tolist()
    [[[2.5]]]
    """
    pixels = images if method == "nearest" else apply("cast", images, "float32")
    return Recipe(size=size, method=method, antialias=antialias)(pixels)


def central_crop(image: TensorLike, central_fraction: float) -> Any:
    """Keeps this fraction of each side.

    >>> fr.image.central_crop(np.zeros((8, 4, 3), np.uint8), 0.5).shape
    (4, 2, 3)
    """
    return Recipe(crop=CentralCrop(central_fraction))(image)


def crop_to_bounding_box(
    image: TensorLike, offset_height: int, offset_width: int, target_height: int, target_width: int
) -> Any:
    """Keeps this rectangle.

    >>> fr.image.crop_to_bounding_box(np.zeros((8, 4, 3), np.uint8), 1, 1, 5, 2).shape
    (5, 2, 3)
    """
    return Recipe(crop=Window(offset_height, offset_width, target_height, target_width))(image)


def flip_left_right(image: TensorLike) -> Any:
    """Reverses the columns.

    >>> fr.image.flip_left_right(np.array([[[1], [2]]], np.uint8)).tolist()
    [[[2], [1]]]
    """
    return Recipe(flip=1.0)(image)


def convert_image_dtype(image: TensorLike, dtype: DTypeLike) -> Any:
    """Scales to the range of another dtype, and rounds to its nearest value.

    >>> fr.image.convert_image_dtype(np.array([[[255]]], np.uint8), fr.float32).tolist()
    [[[1.0]]]
    """
    return Recipe(dtype=dtype)(image)
