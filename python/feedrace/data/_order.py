"""The stages of `Dataset` that choose and order elements, whatever they hold."""

from typing import Self

from .. import _native
from ._core import Recorded, datasets_of, optional

_ALL = (1 << 64) - 1


class Order(Recorded):
    def shuffle(
        self, buffer_size: int, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> Self:
        """Draws elements from a sliding buffer, in a new order each epoch.

        No seed is seed 0, so that ranks and resumed runs agree.

        >>> shuffled = fr.Dataset.range(50).shuffle(50)
        >>> list(shuffled) != list(shuffled), sorted(shuffled) == list(range(50))
        (True, True)
        """
        stage = _native.shuffle if reshuffle_each_iteration else _native.shuffle_once
        return self._then(stage, buffer_size, seed or 0)

    def repeat(self, count: int | None = None) -> Self:
        """Goes round `count` times, or for ever.

        >>> fr.Dataset.range(2).repeat(2).batch(4).get_single_element()
        array([0, 1, 0, 1])
        """
        return self._then(_native.repeat, optional(count))

    def take(self, count: int) -> Self:
        """Keeps the first elements; -1 is all.

        >>> len(fr.Dataset.counter().take(3))
        3
        """
        return self if count == -1 else self._then(_native.take, count)

    def skip(self, count: int) -> Self:
        """Leaves out the first elements; -1 is all.

        >>> int(fr.Dataset.range(4).skip(3).get_single_element())
        3
        """
        return self._then(_native.skip, _ALL if count == -1 else count)

    def shard(self, num_shards: int, index: int) -> Self:
        """Keeps every `num_shards`-th element. For ranks, `for_rank` reads far less.

        >>> fr.Dataset.range(6).shard(3, 1).batch(9).get_single_element()
        array([1, 4])
        """
        return self._then(_native.shard, num_shards, index)

    def concatenate(self, dataset: Self) -> Self:
        """Goes on with another dataset.

        >>> len(fr.Dataset.range(2).concatenate(fr.Dataset.range(3)))
        5
        """
        return self._then(_native.concatenate, *datasets_of([dataset]))

    def enumerate(self, start: int = 0) -> Self:
        """Pairs each element with its number.

        >>> fr.Dataset.range(2).enumerate(5).batch(2).get_single_element()
        (array([5, 6]), array([0, 1]))
        """
        return self._then(_native.enumerate, start)

    def unique(self) -> Self:
        """Leaves out the elements that have come before in this pass.

        >>> len(list(fr.Dataset.range(3).repeat(2).unique()))
        3
        """
        return self._then(_native.unique)

    def prefetch(self, buffer_size: int | None = None) -> Self:
        """Keeps elements ready. Every pipeline already ends in an automatic prefetch.

        >>> len(fr.Dataset.range(3).prefetch(fr.data.AUTOTUNE))
        3
        """
        return self._then(_native.prefetch, optional(buffer_size))

    def ignore_errors(self, *, budget: int | None = None) -> Self:
        """Skips failed elements, up to a budget. `Iterator.report` counts them.

        >>> numbers = iter(fr.Dataset.from_generator(lambda: "1x3").map(int).ignore_errors())
        >>> list(numbers), numbers.report().skipped
        ([1, 3], 1)
        """
        return self._then(_native.ignore_errors, budget)

    def for_rank(self, rank: int, ranks: int) -> Self:
        """The share of one of several ranks, which reads only its part of the files.

        Every rank must build the same pipeline. `feedrace.torch.IterableDataset` calls this itself.

        >>> fr.Dataset.range(5).for_rank(1, 2).batch(9).get_single_element()
        array([1, 3])
        """
        return self._then(_native.for_rank, rank, ranks)

    def even(self, steps: int | None = None) -> Self:
        """Gives as many elements on every rank, after `for_rank` and the batching.

        A rank that runs short starts its share again. By default, the largest share just fits.

        >>> fr.Dataset.range(5).for_rank(1, 2).even().batch(9).get_single_element()
        array([1, 3, 1])
        """
        return self._then(_native.even, optional(steps))

    def epoch(self, number: int) -> Self:
        """Makes every pass that of one epoch. Otherwise each is the next.

        >>> pinned = fr.Dataset.range(50).shuffle(50).epoch(3)
        >>> list(pinned) == list(pinned)
        True
        """
        return self._then(_native.epoch, number)

    def with_pool(self, threads: int | None = None, memory_budget: int | None = None) -> Self:
        """Runs the whole pipeline on threads of its own, with a budget in bytes for reading ahead.

        >>> iter(fr.Dataset.range(3).with_pool(threads=1)).profile().threads
        1
        """
        return self._then(_native.with_pool, threads, memory_budget)
