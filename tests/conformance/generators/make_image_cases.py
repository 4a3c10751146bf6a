"""Write cases/images.jsonl: small images of every kind, and what TensorFlow makes of them."""

import argparse
import base64
import io
import itertools
import json
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.random import Generator
from PIL import Image

Case = dict[str, Any]
# The first row and column of each pass of an interlaced PNG, and its steps down and across.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]
# For each PNG colour type: its name, its samples and its depths.
PNG_TYPES = {
    0: ("grey", 1, [1, 2, 4, 8, 16]),
    2: ("rgb", 3, [8, 16]),
    3: ("palette", 1, [1, 2, 4, 8]),
    4: ("grey_alpha", 2, [8, 16]),
    6: ("rgba", 4, [8, 16]),
}


def text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def picture(rng: Generator, height: int, width: int, channels: int) -> np.ndarray:
    """Waves of colour, with noise and a hard edge."""
    y, x = np.mgrid[:height, :width][..., None]
    down, across = rng.uniform(0, 0.5, (2, channels))
    pixels = 128 + 100 * np.sin(y * down + x * across) + rng.normal(0, 9, (height, width, channels))
    pixels[height // 2 :, width // 3 : width // 2] = 255
    return pixels.clip(0, 255).astype(np.uint8)


def jpeg(rng: Generator, size: tuple[int, int], mode: str = "RGB", **options: Any) -> bytes:
    image = Image.frombytes(mode, size[::-1], picture(rng, *size, len(mode)).tobytes())
    image.save(file := io.BytesIO(), "JPEG", **{"optimize": True} | options)
    return file.getvalue()


def without(data: bytes, marker: bytes) -> bytes:
    while (at := data.find(marker)) >= 0:
        data = data[:at] + data[at + 2 + int.from_bytes(data[at + 2 : at + 4]) :]
    return data


def resampled(data: bytes, size: tuple[int, int], sampling: int) -> bytes:
    """The same blocks in another arrangement, which Pillow cannot write."""
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HHBBB", *size, 3, 1, sampling) + data[at + 7 :]


def jpegs(rng: Generator, scale: int) -> Iterator[tuple[str, bytes]]:
    sizes = [(1, 1), (3, 4), (9, 5), (16, 32), (35 * scale, 43 * scale), (18, 277)]
    for size, sampling, progressive in itertools.product(
        sizes, ["4:4:4", "4:2:2", "4:2:0"], [0, 1]
    ):
        options = {"subsampling": sampling, "progressive": progressive}
        options["quality"] = 30 if size[1] == 277 else int(rng.integers(20, 100))
        yield f"{size} {options}", jpeg(rng, size, **options)
    size = (37 * scale, 29 * scale)
    for progressive in (False, True):
        for name, mode, options in [
            ("grey", "L", {}),
            ("cmyk", "CMYK", {}),
            ("rgb", "RGB", {"keep_rgb": True}),
            ("restarts", "RGB", {"restart_marker_blocks": 1}),
            ("long restarts", "RGB", {"restart_marker_blocks": 5, "subsampling": "4:4:4"}),
            ("best", "RGB", {"quality": 100}),
            ("worst", "RGB", {"quality": 1}),
        ]:
            yield (
                f"{name} {progressive=}",
                jpeg(rng, size, mode, progressive=progressive, **options),
            )
    cmyk = jpeg(rng, size, "CMYK")
    transform = cmyk.index(b"Adobe") + 11
    yield "ycck", cmyk[:transform] + b"\2" + cmyk[transform + 1 :]
    yield "cmyk without Adobe's marker", without(cmyk, b"\xff\xee")
    yield "no Huffman tables", without(jpeg(rng, size, optimize=False, quality=99), b"\xff\xc4")
    yield "stray bytes", jpeg(rng, size)[:-2] + b"stray\xff\xff\xff\xd9 and more"
    yield "4:4:0", resampled(jpeg(rng, (24, 32), subsampling="4:2:2"), (29, 21), 0x12)
    yield "4:1:1", resampled(jpeg(rng, (32, 32), subsampling="4:2:0"), (15, 61), 0x41)


def png(pixels: np.ndarray, kind: int, depth: int, interlaced: bool, extra: dict) -> bytes:
    def row(samples: np.ndarray) -> bytes:
        bits = np.unpackbits(samples.astype(">u2").view(np.uint8)).reshape(-1, 16)
        return b"\0" + np.packbits(bits[:, -depth:]).tobytes()

    def chunk(name: bytes, body: bytes) -> bytes:
        return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)

    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [pixels]
    rows = b"".join(row(line.ravel()) for part in passes if part.size for line in part)
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], depth, kind, 0, 0, interlaced)
    chunks = {b"IHDR": header, **extra, b"IDAT": zlib.compress(rows), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(itertools.starmap(chunk, chunks.items()))


def pngs(rng: Generator, scale: int) -> Iterator[tuple[str, bytes]]:
    for kind, (name, samples, depths) in PNG_TYPES.items():
        for depth, variant in itertools.product(depths, ["plain", "interlaced", "tRNS", "gAMA"]):
            pixels = rng.integers(2**depth, size=(9 * scale, 7 * scale, samples))
            extra = {b"gAMA": (45455).to_bytes(4)} if variant == "gAMA" else {}
            if kind == 3:
                extra[b"PLTE"] = rng.bytes(3 * 2**depth)
            if variant == "tRNS" and kind < 4:
                key = pixels[1, 1].astype(">u2").tobytes()
                extra[b"tRNS"] = rng.bytes(2**depth // 2) if kind == 3 else key
            if variant == "gAMA" and depth == 16:
                continue  # libpng mixes these to grey through coarse tables, and feedrace does not
            data = png(pixels, kind, depth, variant == "interlaced", extra)
            yield f"{name} {depth} {variant}", data


def decoding(name: str, data: bytes, decode: Any, dtypes: list[str]) -> Case:
    """The shape and checksum for each number of channels that TensorFlow can give."""
    results = []
    for channels, dtype in itertools.product([0, 1, 3, 4], dtypes):
        try:
            pixels = decode(data, channels, dtype).numpy()
        except tf.errors.InvalidArgumentError:
            continue
        if channels == 4 and re.match("png (grey|palette) [124] (?!tRNS)", name):
            # TensorFlow's added alpha is 1, 3 or 15 here, where it means opaque.
            pixels[..., 3] = np.iinfo(dtype).max
        crc = zlib.crc32(pixels.astype("<u2").tobytes())
        results.append({"channels": channels, "dtype": dtype, "shape": pixels.shape, "crc": crc})
    assert results, name
    return {"name": name, "op": "decode", "image": text(data), "results": results}


def on_pixels(name: str, pixels: np.ndarray, expected: tf.Tensor, **arguments: Any) -> Case:
    floats = text(np.asarray(expected, "<f4").tobytes())
    given = {"name": name, "shape": pixels.shape, "pixels": text(pixels.tobytes())}
    return given | arguments | {"expected": floats}


def resizing(rng: Generator, scale: int) -> Iterator[Case]:
    sizes = [((13, 17, 3), (5, 6)), ((5, 4, 1), (11, 13)), ((40, 3, 4), (3, 7))]
    sizes += [((1, 2, 2), (3, 1)), ((6, 9, 3), (6, 6))]
    for method, antialias, ((height, width, channels), size) in itertools.product(
        ["nearest", "bilinear", "bicubic", "lanczos3"], [False, True], sizes
    ):
        pixels = rng.integers(256, size=(height * scale, width * scale, channels), dtype=np.uint8)
        size = (size[0] * scale + scale // 2, size[1] * scale)
        expected = tf.image.resize(pixels, size, method, antialias=antialias)
        options = {"method": method, "antialias": antialias, "size": size}
        yield on_pixels(f"{pixels.shape} {options}", pixels, expected, op="resize", **options)


def jittering(rng: Generator) -> Iterator[Case]:
    for name, amount in itertools.product(
        ["brightness", "contrast", "saturation", "hue"], [-0.5, -0.1, 0.3]
    ):
        pixels = rng.integers(256, size=(5, 6, 3), dtype=np.uint8)
        pixels[0, :3] = [[0], [90], [255]]
        adjust = getattr(tf.image, f"adjust_{name}")
        argument = 1 + amount if name in ("contrast", "saturation") else amount
        expected = 255 * np.clip(adjust(pixels.astype(np.float32) / 255, argument), 0, 1)
        yield on_pixels(f"{name} {amount}", pixels, expected, op=name, amount=amount)


def cases(rng: Generator, scale: int) -> Iterator[Case]:
    for name, data in jpegs(rng, scale):
        yield decoding(f"jpeg {name}", data, lambda d, n, _: tf.io.decode_jpeg(d, n), ["uint8"])
    for name, data in pngs(rng, scale):
        yield decoding(f"png {name}", data, tf.io.decode_png, ["uint8", "uint16"])
    yield from resizing(rng, scale)
    yield from jittering(rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the sides of the images")
    args = parser.parse_args()
    made = cases(np.random.default_rng(args.seed), args.scale)
    args.out.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in made))


if __name__ == "__main__":
    main()
