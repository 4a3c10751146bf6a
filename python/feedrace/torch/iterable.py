"""A dataset that divides itself among ranks and workers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch.distributed
import torch.utils.data

from .. import _native, data
from ..errors import CheckpointError, InvalidArgumentError
from ._passes import Passes
from .convert import to_torch
from .device import DevicePrefetcher

State = Mapping[str, str]


def _found_rank() -> tuple[int, int] | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return None


def _checkpoint_of(state: object) -> data.Checkpoint:
    if not isinstance(state, Mapping) or "checkpoint" not in state:
        raise CheckpointError("expected what `state_dict` gave, or a list of those")
    return data.Checkpoint.from_json(state["checkpoint"])


class IterableDataset(torch.utils.data.IterableDataset[Any]):
    """The elements of a dataset as PyTorch tensors, divided among ranks and `DataLoader` workers.

    Batch in the dataset, and iterate over this directly or with `DataLoader(batch_size=None)`.
    Workers help only if Python functions are the bottleneck.

    `rank` and `world_size` default to those of `torch.distributed`. If `even`, all ranks take the
    same number of steps, and one that runs short repeats some elements. With a `device`, batches
    arrive there as from `prefetch_to_device`.

    >>> from feedrace.torch import IterableDataset
    >>> list(IterableDataset(fr.Dataset.range(8).batch(2), rank=1, world_size=2))
    [tensor([1, 3]), tensor([5, 7])]
    """

    def __init__(
        self,
        dataset: data.Dataset,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        device: torch.device | str | None = None,
    ) -> None:
        if (rank is None) != (world_size is None):
            raise InvalidArgumentError("give both rank and world_size, or neither")
        self.dataset = dataset
        self._given_rank = None if rank is None or world_size is None else (rank, world_size)
        self._parents_rank: tuple[int, int] | None = None
        self._is_even, self._device = even, device
        self._passes = Passes()
        # Keeping a share spares the next epoch the counting that makes it even.
        self._shares: dict[tuple[int, int, int, int], data.Dataset] = {}
        self._running: data.Iterator | DevicePrefetcher | None = None
        self._loaded: tuple[data.Checkpoint, int] | None = None

    def set_epoch(self, epoch: int) -> None:
        """Makes every pass that of this epoch, also in persistent workers.

        Until it is called, a lone rank counts its passes. Several ranks cannot, since one may
        look at a batch on its own, so call it before each epoch as for a `DistributedSampler`.
        """
        if epoch < 0:
            raise InvalidArgumentError(f"there is no epoch {epoch}; the first is 0")
        self._passes.pinned = epoch

    def state_dict(self) -> dict[str, str]:
        """The place after the last element taken. With workers, ask a `StatefulDataLoader`."""
        if self._passes.is_in_workers and torch.utils.data.get_worker_info() is None:
            raise CheckpointError(
                "the place is known only in the DataLoader's workers; use num_workers=0, "
                "or the state_dict of torchdata's StatefulDataLoader"
            )
        if self._loaded is not None:
            return {"checkpoint": self._loaded[0].to_json()}
        running = self._running or iter(self._share(self._passes.upcoming(self._worker()[0])))
        return {"checkpoint": running.checkpoint().to_json()}

    def load_state_dict(self, state: State | Sequence[State]) -> None:
        """Makes the next pass the rest of a saved one, unless `set_epoch` names a later epoch.

        From a list of the states of all ranks, any number of ranks resume.
        """
        if isinstance(state, Sequence):
            checkpoint = data.Checkpoint.merge(map(_checkpoint_of, state))
        else:
            checkpoint = _checkpoint_of(state)
        self._loaded, self._passes.is_in_workers = (checkpoint, os.getpid()), False

    def __iter__(self) -> Iterator[Any]:
        (worker, workers), pinned = self._worker(), self._passes.pinned
        is_worker = torch.utils.data.get_worker_info() is not None
        if is_worker and self._device is not None:
            raise InvalidArgumentError("with workers, give the DataLoader to prefetch_to_device")
        checkpoint, loaded_in = self._loaded or (None, os.getpid())
        if loaded_in != os.getpid():
            raise CheckpointError("with workers, load the state into a StatefulDataLoader")
        if checkpoint is not None and (pinned is None or pinned <= checkpoint.epoch):
            epoch, elements = checkpoint.epoch, self._share(checkpoint.epoch).resume(checkpoint)
        else:
            epoch = self._passes.upcoming(worker)
            elements = iter(self._share(epoch))
        self._passes.continue_with(epoch + (self._rank()[1] == 1), worker, workers)
        self._loaded, self._passes.is_in_workers = None, is_worker
        if self._device is None:
            self._running = elements
            return map(to_torch, elements)
        self._running = DevicePrefetcher(elements, self._device)
        return self._running

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker has no process group.
        rank = _found_rank() or self._parents_rank
        return vars(self) | {"_parents_rank": rank, "_shares": {}, "_running": None}

    def _rank(self) -> tuple[int, int]:
        own = self.dataset._plan.rank() or self._given_rank
        is_worker = torch.utils.data.get_worker_info() is not None
        return own or (self._parents_rank if is_worker else None) or _found_rank() or (0, 1)

    @staticmethod
    def _worker() -> tuple[int, int]:
        info = torch.utils.data.get_worker_info()
        return (0, 1) if info is None else (info.id, info.num_workers)

    def _share(self, epoch: int) -> data.Dataset:
        place = (*self._rank(), *self._worker())
        if place not in self._shares:
            self._shares[place] = self._divided(*place)
        share = self._shares[place]
        return share if self.dataset._has_stage(_native.epoch) else share.epoch(epoch)

    def _divided(self, rank: int, ranks: int, worker: int, workers: int) -> data.Dataset:
        share = self.dataset
        if share._plan.rank() is None:
            if ranks > 1 and self._given_rank is None and share._has_stage(_native.shard):
                raise InvalidArgumentError(
                    "the dataset has a `shard` stage, and ranks would divide it again: remove the "
                    "stage, or give rank and world_size, which are 0 and 1 to divide no further"
                )
            share = share.for_rank(rank * workers + worker, ranks * workers)
        elif workers > 1:
            raise InvalidArgumentError(
                "workers cannot divide a dataset after `for_rank`; remove it"
            )
        is_even = share._plan.is_endless() or share._has_stage(_native.even)
        if self._is_even and ranks > 1 and not is_even:
            share = share.even()
        if workers > 1 and not share._has_stage(_native.with_pool):
            share = share.with_pool(max(1, _native.default_threads() // workers))
        return share
