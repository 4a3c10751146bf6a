"""Datasets for PyTorch's `DataLoader`, and batches as PyTorch tensors. It needs `torch`."""

from .convert import to_tensor, to_torch
from .device import DevicePrefetcher, prefetch_to_device
from .indexed import IndexedDataset
from .iterable import IterableDataset

__all__ = [
    "DevicePrefetcher",
    "IndexedDataset",
    "IterableDataset",
    "prefetch_to_device",
    "to_tensor",
    "to_torch",
]
