"""The stages of `Dataset` that call Python functions, on threads beside the consumer's.

A tuple is spread over a function's arguments. Calls run ahead of the consumer, and run again on
resuming, so a function must give the same results each time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from .. import _native
from ._core import Recorded, optional
from ._jobs import Map, Open, Scan, Seeded, Test
from ._resampling import Resampler

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Functions(Recorded):
    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        *,
        chunked: bool = False,
        executor: Executor | None = None,
        seed: int | None = None,
    ) -> Self:
        """Applies a function to every element, and always keeps their order.

        By default one call runs at a time, and the function may reuse the arrays that it returns.
        `num_parallel_calls` is a number of threads, for a function that is safe on several.
        `AUTOTUNE` is one for each core while calls take over 0.2 ms.

        If `chunked`, the function takes a list of elements, of any length, and returns a result
        for each. With an `executor`, such as a process pool, it runs there. With a `seed`, it also
        takes a NumPy generator of the element's own, or a list of them, which is new each epoch.

        >>> list(fr.Dataset.range(3).map(lambda n: "ab" * n))
        ['', 'ab', 'abab']
        >>> list(fr.Dataset.range(3).map(lambda ns: (2 * np.array(ns)).tolist(), chunked=True))
        [0, 2, 4]
        """
        how = num_parallel_calls, chunked, executor
        if seed is None:
            return self._then(_native.map, Map(map_func, *how))
        seeded = Seeded(map_func)
        job = Map(seeded.chunk if chunked else seeded.each, *how)
        return self._then(_native.map_seeded, job, seed)

    def filter(
        self,
        predicate: Callable[..., Any],
        num_parallel_calls: int | None = None,
        *,
        chunked: bool = False,
        executor: Executor | None = None,
    ) -> Self:
        """Keeps the elements for which a function holds. The options are those of `map`.

        >>> fr.Dataset.range(5).filter(lambda n: n % 2).batch(9).get_single_element()
        array([1, 3])
        """
        return self._then(_native.filter, Test(predicate, num_parallel_calls, chunked, executor))

    def rejection_resample(
        self,
        class_func: Callable[..., int],
        target_dist: Sequence[float],
        initial_dist: Sequence[float] | None = None,
        seed: int | None = None,
    ) -> Self:
        """Gives pairs of a class and an element, and drops some so that classes fit `target_dist`.

        Without `initial_dist`, the input's shares are estimated from the elements so far, by a
        `scan`. The scarcest class loses nothing.

        >>> pairs = fr.Dataset.range(1000).rejection_resample(lambda n: int(n % 10 == 0), [1, 1])
        >>> 170 < len(list(pairs)) < 230
        True
        """
        initial = None if initial_dist is None else list(map(float, initial_dist))
        steps = Resampler(class_func, list(map(float, target_dist)), initial)
        drawn = self._then(_native.map_seeded, Map(steps.classify), seed or 0)
        if initial is None:
            drawn = drawn.scan([0] * len(steps.target), steps.count)
        return drawn.filter(steps.keeps).map(steps.pair)

    def take_while(self, predicate: Callable[..., Any]) -> Self:
        """Ends before the first element for which a function does not hold.

        >>> len(list(fr.Dataset.counter().take_while(lambda n: n < 3)))
        3
        """
        return self._then(_native.take_while, Test(predicate))

    def interleave(
        self,
        map_func: Callable[..., Recorded],
        cycle_length: int | None = None,
        block_length: int | None = None,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> Self:
        """Makes a dataset of each element, and takes blocks from `cycle_length` of them in turn.

        The default is 8 on any machine. They are always read in parallel, and in tf.data's order.
        `num_parallel_calls` is for `map_func`, as in `map`.

        >>> mixed = fr.Dataset.range(1, 4).interleave(lambda n: fr.Dataset.range(n, 4), 2)
        >>> mixed.batch(9).get_single_element()
        array([1, 2, 2, 3, 3, 3])
        """
        turns = optional(cycle_length), 1 if block_length is None else block_length
        return self._then(_native.interleave, Open(map_func, num_parallel_calls), *turns)

    def flat_map(self, map_func: Callable[..., Recorded]) -> Self:
        """Makes a dataset of each element, and reads them one after another.

        >>> fr.Dataset.range(4).flat_map(fr.Dataset.range).batch(9).get_single_element()
        array([0, 0, 1, 0, 1, 2])
        """
        return self.interleave(map_func, 1)

    def scan(self, initial_state: Any, scan_func: Callable[[Any, Any], tuple[Any, Any]]) -> Self:
        """Maps in order, with a function from a state and an element to a new state and a result.

        Resuming replays the pass from its start.

        >>> sums = fr.Dataset.range(4).scan(0, lambda total, n: (total + n, total + n))
        >>> sums.batch(9).get_single_element()
        array([0, 1, 3, 6])
        """
        return self._then(_native.scan, Scan(initial_state, scan_func))
