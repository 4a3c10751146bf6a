"""Copying the next batch to a GPU while the model works on this one."""

from collections.abc import Iterable
from typing import Any, Self

import torch

from ..data import Checkpoint, Iterator
from ..errors import CheckpointError
from .convert import map_leaves, to_torch


class DevicePrefetcher:
    """What `prefetch_to_device` returns."""

    def __init__(self, batches: Iterable[Any], device: torch.device | str) -> None:
        self._batches, self._device = iter(batches), torch.device(device)
        self._stream = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        self._ahead: tuple[Any, Exception | None] | None = None
        self._place: Checkpoint | CheckpointError = self._note_place()

    def checkpoint(self) -> Checkpoint:
        """The place in a feedrace dataset after the last batch taken, not the one on its way."""
        if isinstance(self._place, CheckpointError):
            raise self._place
        return self._place

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        batch, failure = self._ahead or self._fetch()
        self._ahead = None
        if self._stream is not None:
            torch.cuda.current_stream(self._device).wait_stream(self._stream)
        self._place = self._note_place()
        self._ahead = self._fetch()
        if failure is not None:
            raise failure
        return batch

    def _note_place(self) -> Checkpoint | CheckpointError:
        if not isinstance(self._batches, Iterator):
            return CheckpointError("only a feedrace dataset has checkpoints")
        try:
            return self._batches.checkpoint()
        except CheckpointError as refusal:
            return refusal

    def _fetch(self) -> tuple[Any, Exception | None]:
        """Starts to copy the next batch. An error, or the end, waits for its turn."""
        try:
            return map_leaves(self._send, to_torch(next(self._batches))), None
        except Exception as failure:
            return None, failure

    def _send(self, leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf
        if self._stream is None or leaf.layout != torch.strided or not leaf.is_cpu:
            return leaf.to(self._device)
        with torch.cuda.stream(self._stream):
            sent = leaf.pin_memory().to(self._device, non_blocking=True)
        # Its memory must not be reused before the model's stream has finished with it.
        sent.record_stream(torch.cuda.current_stream(self._device))
        return sent


def prefetch_to_device(batches: Iterable[Any], device: torch.device | str) -> DevicePrefetcher:
    """One pass over a dataset or a `DataLoader`, as tensors on a device, one batch ahead.

    For CUDA, dense tensors go through pinned memory, on a stream of their own.

    >>> from feedrace.torch import prefetch_to_device
    >>> list(prefetch_to_device(fr.Dataset.range(3).batch(2), "cpu"))
    [tensor([0, 1]), tensor([2])]
    """
    return DevicePrefetcher(batches, device)
