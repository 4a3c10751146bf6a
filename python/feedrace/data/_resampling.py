"""The functions that `rejection_resample` is made of."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InvalidArgumentError
from ._jobs import spread


@dataclass
class Resampler:
    """The steps of `rejection_resample`, with the rule of the Rust stage."""

    class_of: Callable[..., int]
    target: list[float]
    initial: list[float] | None

    def __post_init__(self) -> None:
        for shares in self.target, self.target if self.initial is None else self.initial:
            if len(shares) != len(self.target):
                message = f"the target has {len(self.target)} classes, the input {len(shares)}"
                raise InvalidArgumentError(message)
            if not (0 < sum(shares) < np.inf and min(shares) >= 0):
                raise InvalidArgumentError("shares must be finite, not negative, and not all 0")

    def classify(self, element: Any, seed: int) -> tuple[int, Any, float]:
        label, classes = operator.index(self.class_of(*spread(element))), len(self.target)
        if not 0 <= label < classes:
            raise InvalidArgumentError(f"class {label} is not among the {classes} of the target")
        return label, element, seed / (1 << 63)

    def count(self, counts: list[int], drawn: tuple[int, Any, float]) -> tuple[Any, Any]:
        counts[drawn[0]] += 1
        return counts, (*drawn, counts)

    def keeps(self, label: int, _: Any, draw: float, counts: list[int] | None = None) -> bool:
        shares = zip(self.target, self.initial or counts or (), strict=True)
        scarcities = [wanted / found if found else 0.0 for wanted, found in shares]
        return draw * max(scarcities) < scarcities[label]

    def pair(self, label: int, element: Any, *_: Any) -> tuple[np.int64, Any]:
        return np.int64(label), element
