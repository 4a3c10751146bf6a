"""What a worker thread does with the errands of each kind of stage."""

from __future__ import annotations

import copy
import os
import traceback
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .. import _native
from ..errors import InvalidArgumentError
from ..tensors import ByteStrings
from ._core import Recorded

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Long enough to hide a hand-off to a thread, and to a process.
_THREAD_SECONDS, _PROCESS_SECONDS = 0.003, 0.03

_IMMUTABLE = bytes, np.generic, str, int, float, ByteStrings

Outcome = tuple[Any, Exception | None]


def _spread(element: Any) -> tuple[Any, ...]:
    """A tuple is a function's arguments, as in tf.data."""
    return element if type(element) is tuple else (element,)


def _copied(value: Any) -> Any:
    """What `deepcopy` gives, much faster for nests of tensors."""
    if isinstance(value, _IMMUTABLE):
        return value
    if type(value) is dict:
        return {name: _copied(item) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    return value.copy() if type(value) is np.ndarray else copy.deepcopy(value)


def _outcome(function: Callable[..., Any], element: Any) -> Outcome:
    try:
        return function(*_spread(element)), None
    except Exception as error:
        return None, error


def _outcomes(function: Callable[..., Any], is_chunked: bool, elements: list[Any]) -> list[Outcome]:
    if not is_chunked:
        return [_outcome(function, element) for element in elements]
    try:
        # It may change elements before it fails, and they are then needed again.
        results = list(function(_copied(elements)))
    except Exception as error:
        if len(elements) == 1:
            return [(None, error)]
    else:
        if len(results) != len(elements):
            raise InvalidArgumentError(f"{len(results)} results came for {len(elements)} elements")
        return [(result, None) for result in results]
    # Where a chunk ends must affect no result, so an error costs only its own element.
    halves = elements[: len(elements) // 2], elements[len(elements) // 2 :]
    return [outcome for half in halves for outcome in _outcomes(function, True, half)]


def _remote_outcomes(
    function: Callable[..., Any], is_chunked: bool, elements: list[Any]
) -> list[Outcome]:
    outcomes = _outcomes(function, is_chunked, elements)
    for _, error in outcomes:
        if error is not None:  # pickling drops a traceback, and keeps a note
            error.add_note("In the executor:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return outcomes


class Job:
    """A stage's function. Its plan holds it weakly, and its dataset strongly."""

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        """Answers each element. `state` lasts as long as the worker, which is one pass."""
        raise NotImplementedError

    def _argument(self) -> _native.Function:
        return _native.Function(weakref.ref(self), 1, _THREAD_SECONDS, False)


@dataclass
class Map(Job):
    function: Callable[..., Any]
    workers: int | None = None
    is_chunked: bool = False
    executor: Executor | None = None
    process: int = field(default_factory=os.getpid)
    is_test: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"expected a function, found {type(self.function).__name__}")

    def _argument(self) -> _native.Function:
        workers, seconds = self.workers, _THREAD_SECONDS
        if self.executor is not None:
            # One more than can work hides the time that an errand is on its way.
            workers, seconds = workers or _native.default_threads() + 1, _PROCESS_SECONDS
        return _native.Function(weakref.ref(self), workers, seconds, self.is_test)

    def answerer(self, errand: _native.Errand) -> Callable[[Any], None]:
        return errand.give

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        function, answer = self.function, self.answerer(errand)
        if self.executor is None and not self.is_chunked:
            for element in errand:
                try:
                    answer(function(*element) if type(element) is tuple else function(element))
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
        return lambda keys: errand.keep(_spread(keys))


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
        return self.function(*_spread(element), np.random.default_rng(seed))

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
                errand.give(result)
            except Exception as error:
                errand.fail(error)


@dataclass
class Generate(Job):
    generator: Callable[..., Iterable[Any]]
    arguments: tuple[Any, ...]

    def run(self, errand: _native.Errand, state: dict[str, Any]) -> None:
        if not state:
            state["items"] = iter(self.generator(*self.arguments))
        for _ in errand:
            try:
                errand.give(next(state["items"]))
            except StopIteration:
                state["items"] = iter(())
                errand.skip()
            except Exception as error:
                errand.fail(error)
