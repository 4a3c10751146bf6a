"""What a dataset shares with its copies in a `DataLoader`'s workers."""

from typing import Any

import torch

_PINNED, _IS_IN_WORKERS, _COUNTERS = range(3)
_MOST_WORKERS = 1024


class Passes:
    """The epoch, in shared memory: workers are either made anew each epoch or never told of one."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            self._shared = torch.zeros(_COUNTERS + _MOST_WORKERS, dtype=torch.int64, device="cpu")
        self._shared.share_memory_()[_PINNED] = -1

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._shared = state["_shared"].share_memory_()

    @property
    def pinned(self) -> int | None:
        epoch = int(self._shared[_PINNED])
        return None if epoch < 0 else epoch

    @pinned.setter
    def pinned(self, epoch: int) -> None:
        self._shared[_PINNED] = epoch

    @property
    def is_in_workers(self) -> bool:
        """Whether that is where the last pass ran."""
        return bool(self._shared[_IS_IN_WORKERS])

    @is_in_workers.setter
    def is_in_workers(self, value: bool) -> None:
        self._shared[_IS_IN_WORKERS] = value

    def upcoming(self, worker: int) -> int:
        pinned = self.pinned
        return int(self._shared[_COUNTERS + worker]) if pinned is None else pinned

    def continue_with(self, epoch: int, worker: int, workers: int) -> None:
        """Each counter has one writer, and all move on, whatever number of workers comes next."""
        self._shared[_COUNTERS + worker :: workers] = epoch
