"""The ops of `tf.strings`. A `str` is taken as UTF-8."""

from typing import Any

from ._tracing import apply
from .dtypes import DTypeLike, float32, name_of
from .tensors import TensorLike

__all__ = ["fingerprint64", "split", "to_hash_bucket_fast", "to_number"]


def split(input: TensorLike, sep: str | bytes | None = None, maxsplit: int = -1) -> Any:
    """Splits each string at a separator, or at runs of whitespace.

    >>> fr.strings.split(["a b", "c"]).to_list()
    [[b'a', b'b'], [b'c']]
    """
    separator = sep.encode() if isinstance(sep, str) else sep or b""
    return apply("split", input, separator, None if maxsplit < 0 else maxsplit)


def to_number(input: TensorLike, out_type: DTypeLike = float32) -> Any:
    """Reads each string as a numeral.

    >>> fr.strings.to_number(["3", "14"], fr.int64).tolist()
    [3, 14]
    """
    return apply("to_number", input, name_of(out_type))


def to_hash_bucket_fast(input: TensorLike, num_buckets: int) -> Any:
    """The bucket that TensorFlow puts each string in.

    >>> fr.strings.to_hash_bucket_fast(["Hello", "TensorFlow", "2.x"], 3).tolist()
    [0, 2, 2]
    """
    return apply("to_hash_bucket_fast", input, num_buckets)


def fingerprint64(input: TensorLike) -> Any:
    """The FarmHash fingerprint of each string, as a `uint64`.

    >>> int(fr.strings.fingerprint64("Hello")) % 3
    0
    """
    return apply("fingerprint64", input)
