"""Parsing outside a pipeline, or inside a Python function. `Dataset.parse` is faster."""

from typing import Any

from .._tracing import apply
from ..dtypes import DTypeLike, name_of
from ..tensors import TensorLike
from .specs import Features, Spec

Tensors = dict[str, Any]


def parse_example(serialized: TensorLike, features: Features | Spec) -> Tensors:
    """Parses an Example, or a sequence of them as a batch.

    >>> records = [fr.io.serialize_example({"x": x}) for x in (4, 5)]
    >>> fr.io.parse_example(records, {"x": fr.io.FixedLenFeature([], fr.int64)})
    {'x': array([4, 5])}
    """
    return Spec.of(features).parse(serialized)


parse_single_example = parse_example


def parse_sequence_example(
    serialized: TensorLike,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
) -> tuple[Tensors, Tensors, Tensors]:
    """Parses SequenceExamples into their context, their feature lists, and the lengths of those.

    >>> records = [fr.io.serialize_sequence_example({}, {"x": x}) for x in ([4], [5, 6])]
    >>> steps = {"x": fr.io.FixedLenSequenceFeature([], fr.int64)}
    >>> fr.io.parse_sequence_example(records, sequence_features=steps)[2]
    {'x': array([1, 2])}
    """
    parsed = Spec.sequence(context_features, sequence_features).parse(serialized)
    return parsed["context"], parsed["sequence"], parsed["lengths"]


def parse_single_sequence_example(
    serialized: bytes,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
) -> tuple[Tensors, Tensors]:
    """Parses a SequenceExample into its context and its feature lists.

    >>> record = fr.io.serialize_sequence_example({}, {"x": [5, 6]})
    >>> fr.io.parse_single_sequence_example(record, {}, {"x": fr.io.RaggedFeature(fr.int64)})[0]
    {}
    """
    return parse_sequence_example(serialized, context_features, sequence_features)[:2]


def decode_raw(input_bytes: TensorLike, out_type: DTypeLike, little_endian: bool = True) -> Any:
    """Reads strings of one length as the bytes of numbers, along a new last dimension.

    >>> fr.io.decode_raw([b"ab", b"cd"], "uint8").tolist()
    [[97, 98], [99, 100]]
    """
    return apply("decode_raw", input_bytes, name_of(out_type), little_endian)


def serialize_tensor(tensor: TensorLike) -> Any:
    """A dense tensor as the bytes of a TensorProto.

    >>> fr.io.parse_tensor(fr.io.serialize_tensor([[1, 2]]), fr.int64)
    array([[1, 2]])
    """
    return apply("serialize_tensor", tensor)


def parse_tensor(serialized: TensorLike, out_type: DTypeLike) -> Any:
    """The tensor in a TensorProto, which must have this dtype; see `serialize_tensor`."""
    return apply("parse_tensor", serialized, name_of(out_type))
