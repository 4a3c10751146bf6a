"""One pass over a dataset, and what it can tell: its place, what it skipped, and its profile."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from .. import _native, _workers
from ._core import Recorded

_LONGEST_TURN_SECONDS = 0.002


class Checkpoint:
    """The place of a consumer in a dataset. It holds no elements, so it is small.

    >>> saved = iter(fr.Dataset.range(9)).checkpoint()
    >>> fr.data.Checkpoint.from_json(saved.to_json()) == saved
    True
    """

    def __init__(self, native: _native.Checkpoint) -> None:
        self._native = native

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reads what `to_json` wrote, or `serde_json` in Rust."""
        return cls(_native.Checkpoint(text))

    def to_json(self) -> str:
        """The text to store. A checkpoint also pickles."""
        return self._native.to_json()

    @classmethod
    def merge(cls, checkpoints: Iterable[Self]) -> Self:
        """Joins those of all ranks into one, from which any number of ranks resume."""
        return cls(_native.Checkpoint.merge(list(map(_native_of, checkpoints))))

    @property
    def epoch(self) -> int:
        """That of the pass that it was taken in."""
        return self._native.epoch

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and self._native == other._native

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_json, (self.to_json(),)


def _native_of(checkpoint: object) -> _native.Checkpoint:
    if not isinstance(checkpoint, Checkpoint):
        raise TypeError(
            f"expected a Checkpoint, found {type(checkpoint).__name__}; "
            "feedrace.data.Checkpoint.from_json reads a stored one"
        )
    return checkpoint._native


@dataclass(frozen=True)
class Report:
    """What `ignore_errors` and `even` have done. The counts carry on through a checkpoint."""

    skipped: int
    dropped: int
    repeated: int
    errors: list[BaseException]
    """The first 100 that were skipped."""


@dataclass(frozen=True)
class Profile:
    """Where the time of a pass has gone, in seconds. It prints as a table.

    >>> numbers = iter(fr.Dataset.range(100).shuffle(10))
    >>> _ = list(numbers)
    >>> [(stage["name"], stage["elements"]) for stage in numbers.profile().stages]
    [('range', 100), ('shuffle', 100)]
    """

    stages: list[dict[str, Any]]
    elapsed: float
    consumer_waiting: float
    threads: int
    verdict: str
    """A sentence that names the bottleneck."""
    _table: str = field(repr=False)

    def __str__(self) -> str:
        return self._table


class Iterator(_native.Stream):
    """One pass over a dataset, for `for` and `async for`. Dropping or closing it stops its work.

    An error takes the place of one element, and you may go on pulling. Neither Ctrl-C nor a
    cancelled `await` loses an element.

    >>> numbers = iter(fr.Dataset.from_generator(lambda: "1x3").map(int))
    >>> next(numbers)
    1
    >>> with contextlib.suppress(ValueError):
    ...     next(numbers)
    >>> next(numbers)
    3
    """

    _dataset: Recorded
    """Keeps the functions alive."""
    _turn_ends = 0.0

    def __new__(cls, dataset: Recorded, checkpoint: Checkpoint | None = None) -> Self:
        _workers.start()
        place = None if checkpoint is None else _native_of(checkpoint)
        iterator = super().__new__(cls, dataset._plan, place)
        iterator._dataset = dataset
        return iterator

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        import asyncio

        # Elements that are always ready must not starve other tasks.
        if time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
            self._turn_ends = time.monotonic() + _LONGEST_TURN_SECONDS
        while True:
            try:
                wakes, element = self._poll()
            except StopIteration:
                raise StopAsyncIteration from None
            if wakes is None:
                return element
            await asyncio.to_thread(self._wait, wakes)

    def checkpoint(self) -> Checkpoint:
        """The place after the last element taken, whatever has been read ahead."""
        return Checkpoint(self._checkpoint())

    def report(self) -> Report:
        """What has been skipped, dropped and repeated, up to the last element taken."""
        (skipped, dropped, repeated), errors = self._report()
        return Report(skipped, dropped, repeated, errors)

    def profile(self) -> Profile:
        """Where the time has gone so far."""
        figures, verdict, table = self._profile()
        return Profile(**json.loads(figures), verdict=verdict, _table=table)

    def close(self) -> None:
        """Stops the work now."""
        self._close()
