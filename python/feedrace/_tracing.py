"""Built-in ops run at once on a tensor, and are only noted on a placeholder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _native

Step = tuple[str, tuple[object, ...]]


@dataclass(frozen=True)
class Placeholder:
    """Stands for a tensor in `Dataset.map_features`, where only feedrace's ops apply to it."""

    steps: tuple[Step, ...] = ()


def apply(op: str, tensor: object, *arguments: object) -> Any:
    if isinstance(tensor, Placeholder):
        return Placeholder((*tensor.steps, (op, arguments)))
    return _native.apply_op(op, tensor, arguments)


def trace(function: Callable[[Any], object]) -> list[Step]:
    result = function(Placeholder())
    if not isinstance(result, Placeholder):
        raise TypeError("the function must return what feedrace's ops make of its argument")
    return list(result.steps)
