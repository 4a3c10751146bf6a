"""Fast, resumable input pipelines over TFRecord files, under tf.data's names.

>>> import feedrace as fr
>>> with fr.io.TFRecordWriter("train.tfrecord") as writer:
...     for label in range(5):
...         writer.write({"label": label})
>>> features = {"label": fr.io.FixedLenFeature([], fr.int64)}
>>> list(fr.data.TFRecordDataset("train.tfrecord").parse(features).batch(4))
[{'label': array([0, 1, 2, 3])}, {'label': array([4])}]

`feedrace.torch`, `feedrace.ray` and `feedrace.arrow` are imported apart, and need those libraries.
"""

from . import _native, data, errors, image, io, sparse, storage, strings, tfds
from .data import Dataset, TFRecordDataset
from .dtypes import TensorSpec, float32, int64, string
from .errors import Error
from .ops import (
    bucketize,
    cast,
    concat,
    gather,
    one_hot,
    pad,
    reduce_max,
    reduce_mean,
    reduce_sum,
    reshape,
    stack,
    to_dense,
)
from .tensors import ByteStrings, RaggedTensor, SparseTensor

__version__ = _native.VERSION

__all__ = [
    "ByteStrings",
    "Dataset",
    "Error",
    "RaggedTensor",
    "SparseTensor",
    "TFRecordDataset",
    "TensorSpec",
    "bucketize",
    "cast",
    "concat",
    "data",
    "errors",
    "float32",
    "gather",
    "image",
    "int64",
    "io",
    "one_hot",
    "pad",
    "reduce_max",
    "reduce_mean",
    "reduce_sum",
    "reshape",
    "sparse",
    "stack",
    "storage",
    "string",
    "strings",
    "tfds",
    "to_dense",
]
