"""Datasets, as in `tf.data`."""

from ._core import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from .dataset import Dataset, TextLineDataset, TFRecordDataset
from .index import RecordIndex
from .iterator import Checkpoint, Iterator, Profile, Report

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Checkpoint",
    "Dataset",
    "Iterator",
    "Profile",
    "RecordIndex",
    "Report",
    "TFRecordDataset",
    "TextLineDataset",
]
