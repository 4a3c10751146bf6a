"""What every dataset is: a call of a native function, kept beside the plan that it made."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from .. import _native
from ..errors import InvalidArgumentError

AUTOTUNE = -1
"""Leaves a count to feedrace."""
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2

Builder = Callable[..., _native.Plan]


def optional(count: int | None) -> int | None:
    """A count, or `None` for what tf.data writes as -1."""
    return None if count == AUTOTUNE else count


def datasets_of(inputs: Iterable[Any]) -> list["Recorded"]:
    """The inputs of a stage that joins datasets."""
    if isinstance(inputs, Mapping | Recorded):
        raise TypeError(f"expected a list of datasets, found a {type(inputs).__name__}")
    inputs = list(inputs)
    for each in inputs:
        if not isinstance(each, Recorded):
            raise TypeError(f"expected a Dataset, found {type(each).__name__}")
    return inputs


def _unwrapped(argument: Any) -> Any:
    if isinstance(argument, list) and argument and isinstance(argument[0], Recorded):
        return [_unwrapped(item) for item in argument]
    return argument._argument() if hasattr(argument, "_argument") else argument


class Recorded:
    """A plan, and the call that made it, which is what gets pickled."""

    _plan: _native.Plan
    _builder: Builder
    _arguments: tuple[Any, ...]

    @classmethod
    def _build(cls, builder: Builder, *arguments: Any) -> Self:
        dataset = cls.__new__(cls)
        dataset._builder, dataset._arguments = builder, arguments
        try:
            dataset._plan = builder(*map(_unwrapped, arguments))
        except OverflowError as error:
            message = f"an argument of {builder.__name__} is negative or too large"
            raise InvalidArgumentError(message) from error
        dataset._plan.check()
        return dataset

    def _then(self, builder: Builder, *arguments: Any) -> Self:
        return self._build(builder, self, *arguments)

    def _argument(self) -> _native.Plan:
        return self._plan

    def _has_stage(self, builder: Builder) -> bool:
        groups = (each if isinstance(each, list) else [each] for each in self._arguments)
        inputs = (each for group in groups for each in group if isinstance(each, Recorded))
        return self._builder is builder or any(each._has_stage(builder) for each in inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._build, (self._builder, *self._arguments)

    def __repr__(self) -> str:
        return repr(self._plan)
