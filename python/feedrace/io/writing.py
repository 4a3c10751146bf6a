"""Making records, and writing them.

Integers and booleans are stored as `int64`, floats as `float32`, and `str` as UTF-8. An array is
stored flat. `None` and an empty list are a feature with no values of any type.
"""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from .. import _native
from .._paths import Path


def serialize_example(features: Mapping[str, Any]) -> bytes:
    """An Example. The row splits of a ragged NAME go under `NAME.row_splits_0` and so on.

    >>> record = fr.io.serialize_example({"label": 7, "tags": ["mill", "race"]})
    >>> fr.io.parse_example(record, {"tags": fr.io.FixedLenFeature([2], fr.string)})
    {'tags': ByteStrings([b'mill', b'race'])}
    """
    return _native.serialize_example(dict(features))


def serialize_sequence_example(
    context: Mapping[str, Any], feature_lists: Mapping[str, Iterable[Any]]
) -> bytes:
    """A SequenceExample, with a feature for each step of each list.

    >>> record = fr.io.serialize_sequence_example({"robot": "arm"}, {"at": np.zeros((9, 2))})
    >>> steps = {"at": fr.io.FixedLenSequenceFeature([2], fr.float32)}
    >>> fr.io.parse_single_sequence_example(record, {}, steps)[1]["at"].shape
    (9, 2)
    """
    return _native.serialize_sequence_example(dict(context), dict(feature_lists))


class TFRecordWriter:
    """Writes a file that appears under its name only once it is closed without an error.

    `options` is `"GZIP"`, `"ZLIB"` or `""`; by default the suffix tells. If `sharded`, a name such
    as `train@8.gz` stands for eight files that get records in turn.

    >>> with fr.io.TFRecordWriter("train@2.gz", sharded=True) as writer:
    ...     writer.write({"label": 7})
    ...     writer.write(b"any bytes")
    >>> list(fr.data.TFRecordDataset("train-00001-of-00002.gz"))
    [b'any bytes']
    """

    _is_open = False

    def __init__(
        self,
        path: Path,
        options: str | None = None,
        *,
        sharded: bool = False,
        overwrite: bool = False,
    ) -> None:
        self._path, self._process = os.fsdecode(path), os.getpid()
        self._native = _native.Writer(self._path, sharded, options, overwrite)
        self._is_open = True

    def write(self, record: bytes | Mapping[str, Any]) -> None:
        """Appends a record, or an Example of the features in a dict."""
        if type(record) is dict:
            self._native.write_example(record)
        elif type(record) is bytes:
            self._native.write(record)
        elif isinstance(record, Mapping):
            self._native.write_example(dict(record))
        elif isinstance(record, str) or hasattr(record, "SerializeToString"):
            raise TypeError(f"expected bytes or a dict; serialize this {type(record).__name__}")
        else:
            self._native.write(memoryview(record).tobytes())

    def flush(self) -> None:
        """Is there for TensorFlow's programs. No record can be read before `close`."""
        self._native.check_open()

    def close(self) -> None:
        """Completes the file, and gives it its name."""
        self._is_open = False
        self._native.finish()

    def discard(self) -> None:
        """Leaves nothing behind, as an exception in a `with` block does."""
        self._is_open = False
        self._native.discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        self.close() if exception_type is None else self.discard()

    def __del__(self) -> None:
        if self._is_open and self._process == os.getpid():
            message = f"{self._path} was not written, since its writer was never closed"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
