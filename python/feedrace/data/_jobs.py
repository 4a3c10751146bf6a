"""What a worker thread does with the errands of each kind of stage."""

from __future__ import annotations

import copy
import os
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .. import _native
from ..dtypes import TensorSpec
from ..errors import InvalidArgumentError
from ..tensors import ByteStrings
from ._core import Recorded, optional
from ._results import copied, detached, taken

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Long enough to hide a hand-off to a thread, and to a process.
_THREAD_SECONDS, _PROCESS_SECONDS = 0.003, 0.03

Outcome = tuple[Any, Exception | None]


def spread(element: Any) -> tuple[Any, ...]:
    """A tuple is a function's arguments, as in tf.data."""
    return element if type(element) is tuple else (element,)


def _converted(value: Any, spec: Any) -> Any:
    """A nest in the dtypes of a signature. What does not fit is left for `ensure_spec`."""
    if isinstance(spec, dict) and isinstance(value, Mapping):
        return {name: _converted(item, spec.get(name)) for name, item in value.items()}
    if isinstance(spec, tuple) and isinstance(value, tuple | list) and len(value) == len(spec):
        return tuple(map(_converted, value, spec))
    if not isinstance(spec, TensorSpec) or spec.layout != "dense" or spec.dtype == "bfloat16":
        return value
    if spec.dtype == "bytes":
        return ByteStrings(value) if isinstance(value, list) else value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return value
    with np.errstate(invalid="ignore"):
        cast = array.astype(spec.dtype, copy=False)
    return cast if cast.dtype.kind == "f" or np.array_equal(cast, array) else value


def _outcome(function: Callable[..., Any], element: Any) -> Outcome:
    try:
        return taken([function(*spread(element))]), None
    except Exception as error:
        return None, error


def _outcomes(function: Callable[..., Any], is_chunked: bool, elements: list[Any]) -> list[Outcome]:
    if not is_chunked:
        return [_outcome(function, element) for element in elements]
    try:
        # It may change elements before it fails, and they are then needed again.
        returned = taken([function(copied(elements))])
        if isinstance(returned, Iterator):
            outcomes: list[Outcome] = [(taken(one), None) for one in map(_alone, returned)]
        else:
            outcomes = [(result, None) for result in returned]
    except Exception as error:
        if len(elements) == 1:
            return [(None, error)]
    else:
        if isinstance(returned, Mapping):
            raise InvalidArgumentError("a chunked function must return a list, not a dict")
        if len(outcomes) != len(elements):
            raise InvalidArgumentError(f"{len(outcomes)} results came for {len(elements)} elements")
        return outcomes
    # Where a chunk ends must affect no result, so an error costs only its own element.
    halves = elements[: len(elements) // 2], elements[len(elements) // 2 :]
    return [outcome for half in halves for outcome in _outcomes(function, True, half)]


def _alone(result: Any) -> list[Any]:
    return [result]


def _remote_outcomes(*work: Any) -> list[Outcome]:
    outcomes = _outcomes(*work)
    for _, error in outcomes:
        if error is not None:  # pickling drops a traceback, and keeps a note
            error.add_note("In the executor:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return outcomes


class Turns:
    """Lets one thread in at a time."""

    def __init__(self) -> None:
        # By process, since a fork may find a lock held.
        self._locks: dict[int, threading.Lock] = {}

    def lock(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __reduce__(self) -> tuple[Any, ...]:
        return Turns, ()


@dataclass
class Job:
    """A stage's function. Its plan holds it weakly, and its dataset strongly."""

    turns: Turns = field(default_factory=Turns, init=False)

    def is_serial(self) -> bool:
        return True

    def run_in_turn(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        # One worker a pass is not enough: passes overlap, and a dropped one may still be in a call.
        with self.turns.lock() if self.is_serial() else nullcontext():
            self.run(errand, state)

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        """Answers each element. `state` lasts as long as the worker, which is one pass."""
        raise NotImplementedError

    def _argument(self) -> _native.Function:
        return _native.Function(weakref.ref(self), 1, _THREAD_SECONDS, False)


@dataclass
class Map(Job):
    function: Callable[..., Any]
    parallel_calls: int | None = None
    is_chunked: bool = False
    executor: Executor | None = None
    process: int = field(default_factory=os.getpid)
    is_test: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"expected a function, found {type(self.function).__name__}")

    def _argument(self) -> _native.Function:
        workers, seconds = optional(self.parallel_calls), _THREAD_SECONDS
        if self.executor is not None:
            # One more than can work hides the time that an errand is on its way.
            workers, seconds = workers or _native.default_threads() + 1, _PROCESS_SECONDS
        elif self.is_serial():
            workers = 1
        return _native.Function(weakref.ref(self), workers, seconds, self.is_test)

    def is_serial(self) -> bool:
        return self.parallel_calls in (None, 1) and self.executor is None

    def answerer(self, errand: _native.Errand) -> Callable[[Any], None]:
        return errand.give

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        function, answer = self.function, self.answerer(errand)
        if self.executor is None and not self.is_chunked:
            for element in errand:
                try:
                    made = [function(*element) if type(element) is tuple else function(element)]
                    del element  # or what the result has of it would count as kept
                    answer(taken(made))
                except Exception as error:
                    errand.fail(error)
        elif elements := list(errand):
            for result, failure in self._all_outcomes(elements):
                try:
                    answer(result) if failure is None else errand.fail(failure)
                except Exception as error:
                    errand.fail(error)

    def _all_outcomes(self, elements: list[Any]) -> list[Outcome]:
        work = self.function, self.is_chunked, elements
        if self.executor is None:
            return _outcomes(*work)
        if self.process != os.getpid():
            raise InvalidArgumentError("an executor does not survive a fork, as into a DataLoader")
        return self.executor.submit(_remote_outcomes, *work).result()


class Test(Map):
    is_test = True

    def answerer(self, errand: _native.Errand) -> Callable[[Any], None]:
        return lambda holds: errand.keep(()) if holds else errand.skip()


class Sort(Test):
    """Keeps each element, with the integer or the integers that the function makes of it."""

    def answerer(self, errand: _native.Errand) -> Callable[[Any], None]:
        return lambda keys: errand.keep(spread(keys))


@dataclass
class WindowSorter:
    key_of: Callable[..., int]
    size: int | Callable[[int], int]

    def __call__(self, *element: Any) -> tuple[int, int]:
        key = int(self.key_of(*element))
        return key, self.size(key) if callable(self.size) else self.size


class Open(Map):
    def answerer(self, errand: _native.Errand) -> Callable[[Any], None]:
        def answer(dataset: object) -> None:
            if not isinstance(dataset, Recorded):
                raise TypeError(f"expected a Dataset, found {type(dataset).__name__}")
            errand.give_dataset(dataset, dataset._plan)

        return answer


@dataclass
class Seeded:
    """Turns the seed that comes with each element into a generator."""

    function: Callable[..., Any]

    def each(self, element: Any, seed: int) -> Any:
        return self.function(*spread(element), np.random.default_rng(seed))

    def chunk(self, pairs: list[tuple[Any, int]]) -> Any:
        elements, seeds = zip(*pairs, strict=True)
        return self.function(list(elements), list(map(np.random.default_rng, seeds)))


@dataclass
class Scan(Job):
    initial: Any
    function: Callable[[Any, Any], tuple[Any, Any]]

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        if not state:
            state["carried"] = copy.deepcopy(self.initial)
        for element in errand:
            try:
                state["carried"], result = self.function(state["carried"], element)
                errand.give(detached(result))
            except Exception as error:
                errand.fail(error)


@dataclass
class Generate(Job):
    generator: Callable[..., Iterable[Any]]
    arguments: tuple[Any, ...]
    signature: Any

    def is_serial(self) -> bool:
        # Each pass has its own generator, which may hold a lock, or wait, between its turns.
        return False

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        if not state:
            state["items"] = iter(self.generator(*self.arguments))
        for _ in errand:
            try:
                item = next(state["items"])
                # With a signature, the next stage needs tensors, so `give` copies.
                is_plain = self.signature is None
                errand.give(detached(item) if is_plain else _converted(item, self.signature))
            except StopIteration:
                state["items"] = iter(())
                errand.skip()
            except Exception as error:
                errand.fail(error)
