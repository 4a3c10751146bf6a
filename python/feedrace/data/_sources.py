"""The constructors of `Dataset`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from .. import _native
from .._paths import Files, entries
from ._core import Recorded, datasets_of
from ._jobs import Generate

_MORE_THAN_ANY_LISTING = 1 << 30


class Sources(Recorded):
    @classmethod
    def list_files(
        cls, file_pattern: Files, shuffle: bool = False, seed: int | None = None
    ) -> Self:
        """The paths of files, as `str`. Unlike in tf.data they are sorted unless you shuffle.

        >>> fr.io.TFRecordWriter("train@2", sharded=True).close()
        >>> list(fr.Dataset.list_files("train-*"))
        ['train-00000-of-00002', 'train-00001-of-00002']
        """
        paths = cls._build(_native.list_files, entries(file_pattern))
        return paths._then(_native.shuffle, _MORE_THAN_ANY_LISTING, seed or 0) if shuffle else paths

    @classmethod
    def range(cls, *args: int) -> Self:
        """The integers of Python's `range`.

        >>> fr.Dataset.range(1, 6, 2).batch(3).get_single_element()
        array([1, 3, 5])
        """
        numbers = range(*args)
        return cls._build(_native.range, numbers.start, numbers.stop, numbers.step)

    @classmethod
    def counter(cls, start: int = 0, step: int = 1) -> Self:
        """Integers without end.

        >>> next(iter(fr.Dataset.counter(10, -1).batch(2)))
        array([10,  9])
        """
        return cls._build(_native.counter, start, step)

    @classmethod
    def random(cls, seed: int | None = None) -> Self:
        """Random integers without end.

        >>> len(set(fr.Dataset.random(7).take(3)))
        3
        """
        return cls._build(_native.random, seed or 0)

    @classmethod
    def from_tensors(cls, tensors: Any) -> Self:
        """One element: a copy of a tensor, or of a nest of dicts and tuples of them.

        >>> list(fr.Dataset.from_tensors({"x": [1, 2]}))
        [{'x': array([1, 2])}]
        """
        return cls._build(_native.from_tensors, tensors)

    @classmethod
    def from_tensor_slices(cls, tensors: Any) -> Self:
        """The rows of a copy of a tensor, or of a nest of them. A list is a tensor.

        >>> list(fr.Dataset.from_tensor_slices((["a", "b"], [[1], [2]])))
        [(b'a', array([1])), (b'b', array([2]))]
        """
        return cls._build(_native.from_tensor_slices, tensors)

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Any]],
        *,
        args: Sequence[Any] = (),
        output_signature: Any = None,
    ) -> Self:
        """The items of `generator(*args)`, which each pass calls anew, and a resumed one replays.

        Arrays are copied, so it may reuse them. With an `output_signature`, a nest of `TensorSpec`,
        items take its dtypes where no integer changes, and are checked as in `ensure_spec`.

        >>> list(fr.Dataset.from_generator(lambda: "ab"))
        ['a', 'b']
        """
        items = cls._build(
            _native.from_generator, Generate(generator, tuple(args), output_signature)
        )
        if output_signature is None:
            return items
        return items._then(_native.ensure_spec, output_signature)

    @classmethod
    def zip(cls, *datasets: Self | Sequence[Self]) -> Self:
        """Tuples of an element of each dataset, until one ends.

        >>> fr.Dataset.zip(fr.Dataset.range(2), fr.Dataset.counter(5)).batch(9).get_single_element()
        (array([0, 1]), array([5, 6]))
        """
        is_nested = len(datasets) == 1 and isinstance(datasets[0], tuple | list)
        inputs: Any = datasets[0] if is_nested else datasets
        if any(isinstance(each, Mapping | tuple) for each in inputs):
            raise TypeError(
                "zip takes datasets, and no dict or deeper nest of them; shape its tuples "
                'afterwards, as in zip(xs, ys).map(lambda x, y: {"x": x, "y": y})'
            )
        return cls._build(_native.zip, datasets_of(inputs))

    @classmethod
    def sample_from_datasets(
        cls,
        datasets: Sequence[Self],
        weights: Sequence[float] | None = None,
        seed: int | None = None,
        stop_on_empty_dataset: bool = False,
    ) -> Self:
        """Draws each element from one of the datasets, by weight.

        >>> zeros, ones = (fr.Dataset.from_tensors(n).repeat() for n in (0, 1))
        >>> mixed = fr.Dataset.sample_from_datasets([zeros, ones], [0.1, 0.9]).take(1000)
        >>> 850 < int(sum(mixed)) < 950
        True
        """
        inputs = datasets_of(datasets)
        weights = [1.0] * len(inputs) if weights is None else list(weights)
        arguments = inputs, weights, seed or 0, stop_on_empty_dataset
        return cls._build(_native.sample_from_datasets, *arguments)

    @classmethod
    def choose_from_datasets(
        cls, datasets: Sequence[Self], choice_dataset: Self, stop_on_empty_dataset: bool = True
    ) -> Self:
        """Takes each element from the dataset whose index `choice_dataset` gives.

        >>> inputs = [fr.Dataset.counter(0), fr.Dataset.counter(10)]
        >>> chosen = fr.Dataset.choose_from_datasets(inputs, fr.Dataset.range(2).repeat(2))
        >>> chosen.batch(4).get_single_element()
        array([ 0, 10,  1, 11])
        """
        arguments = datasets_of(datasets), *datasets_of([choice_dataset]), stop_on_empty_dataset
        return cls._build(_native.choose_from_datasets, *arguments)
