"""`Dataset`, whose stages are in the modules beside this one, and the datasets of files."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

from .. import _native
from .._paths import Files, entries
from ..errors import InvalidArgumentError
from ._batching import Batching
from ._core import optional
from ._grouping import Grouping
from ._order import Order
from ._sources import Sources
from ._storing import Storing
from .iterator import Checkpoint, Iterator

T = TypeVar("T")


class Dataset(Sources, Order, Batching, Grouping, Storing):
    """A recipe for a stream of elements. Each `for` or `async for` over it is a new epoch.

    It pickles as the calls that built it, so its functions must pickle too.

    >>> list(fr.Dataset.range(10).filter(lambda n: n % 2).map(lambda n: n * n).batch(3))
    [array([ 1,  9, 25]), array([49, 81])]
    """

    def __iter__(self) -> Iterator:
        return Iterator(self)

    __aiter__ = as_numpy_iterator = __iter__

    def resume(self, checkpoint: Checkpoint) -> Iterator:
        """Continues the pass in which a checkpoint was taken, in any process.

        >>> dataset = fr.Dataset.range(100).shuffle(10)
        >>> elements = iter(dataset)
        >>> _ = next(elements)
        >>> list(dataset.resume(elements.checkpoint())) == list(elements)
        True
        """
        return Iterator(self, checkpoint)

    @property
    def element_spec(self) -> Any:
        """A nest of `TensorSpec`, or `None` where a function has made it unknown."""
        return self._plan.element_spec()

    def cardinality(self) -> int:
        """The number of elements, `INFINITE_CARDINALITY` or `UNKNOWN_CARDINALITY`.

        >>> fr.Dataset.range(9).batch(4).cardinality()
        3
        """
        return self._plan.cardinality()

    def __len__(self) -> int:
        if self.cardinality() < 0:
            raise TypeError("the length of this dataset is infinite or unknown")
        return self.cardinality()

    def __bool__(self) -> bool:
        return True

    def apply(self, transformation_func: Callable[[Self], T]) -> T:
        """Calls a function on this dataset, within a chain of stages.

        >>> fr.Dataset.range(3).apply(len)
        3
        """
        return transformation_func(self)

    def reduce(self, initial_state: T, reduce_func: Callable[[T, Any], T]) -> T:
        """Folds all elements into one value.

        >>> int(fr.Dataset.range(4).reduce(0, lambda total, n: total + n))
        6
        """
        for element in self:
            initial_state = reduce_func(initial_state, element)
        return initial_state

    def get_single_element(self) -> Any:
        """The element of a dataset that has exactly one.

        >>> fr.Dataset.from_tensors("only").get_single_element()
        b'only'
        """
        match list(islice(self, 2)):
            case [element]:
                return element
            case elements:
                found = "more" if elements else "none"
                raise InvalidArgumentError(f"expected one element, found {found}")


def _window(plan: _native.Plan) -> Dataset:
    """The dataset of elements that a native stage has gathered."""
    return Dataset._build(lambda: plan)


def TFRecordDataset(
    filenames: Files | Dataset,
    compression_type: str | None = None,
    buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
) -> Dataset:
    """The records of files, folders, globs or shard patterns, as `bytes`.

    The content tells the compression unless you name it. Files are always read ahead in parallel,
    with no buffer to size; `num_parallel_reads` takes records from that many in turn.

    >>> with fr.io.TFRecordWriter("letters.gz") as writer:
    ...     writer.write(b"a")
    >>> list(fr.data.TFRecordDataset("letters.gz"))
    [b'a']
    """
    width = 1 if num_parallel_reads is None else optional(num_parallel_reads)
    if isinstance(filenames, Dataset):
        read = partial(TFRecordDataset, compression_type=compression_type)
        return filenames.interleave(read, width)
    return Dataset._build(_native.tfrecord, entries(filenames), compression_type, width)


def TextLineDataset(filenames: Files, *, header_lines: int = 0) -> Dataset:
    """The lines of plain or compressed text files as `bytes`, without a header or line ends.

    >>> _ = pathlib.Path("words.txt").write_text("mill\\nrace\\n")
    >>> list(fr.data.TextLineDataset("words.txt"))
    [b'mill', b'race']
    """
    return Dataset._build(_native.text_lines, entries(filenames), header_lines)
