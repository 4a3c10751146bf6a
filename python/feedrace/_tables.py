"""Examples as Arrow tables with no spec, and Arrow tables as Examples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _native
from .arrow import to_array
from .data import Dataset
from .errors import InvalidArgumentError
from .io import TFRecordWriter
from .tensors import _strings_of


def to_tables(records: Dataset, rows: int) -> Iterator[pa.Table]:
    """A column holds plain values if one is the most that its key has, and otherwise lists."""
    batches = list(records._then(_native.example_columns, rows))
    longest: dict[str, int] = {}
    for name, column in (item for batch in batches for item in batch.items()):
        length = column["values"].row_lengths().max() if "values" in column else 0
        longest[name] = max(longest.get(name, 0), length)
    for batch in batches:
        yield pa.table({name: _to_column(batch[name], longest[name] == 1) for name in batch})


def _to_column(column: dict[str, Any], is_plain: bool) -> pa.Array:
    rows, is_absent = column.get("values"), ~column["has"]
    if rows is None and is_plain:
        return pa.nulls(len(is_absent))
    if rows is None:
        splits, values = np.zeros(len(is_absent) + 1, np.int64), pa.nulls(0)
    else:
        splits, values = rows.row_splits, to_array(rows.values)
    if not is_plain:
        return pa.LargeListArray.from_arrays(splits, values, mask=pa.array(is_absent))
    if len(values) == len(is_absent):
        return values
    return values.take(pa.array(splits[:-1], mask=splits[:-1] == splits[1:]))


def write_table(writer: TFRecordWriter, table: pa.Table) -> None:
    """Writes an Example for each row, which has no feature where the row has a null."""
    for batch in table.to_batches():
        columns = [(name, _from_column(name, batch[name])) for name in batch.column_names]
        writer._native.write_rows(batch.num_rows, columns)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _from_column(name: str, column: pa.Array) -> tuple[Any, Any, Any]:
    """The flat values, where each row starts and ends in them, and which rows are not null."""
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    is_present = column.is_valid().to_numpy(zero_copy_only=False)
    if _is_list(column.type):
        lengths, values = pc.list_value_length(column).fill_null(0).to_numpy(), column.flatten()
    else:
        lengths, values = is_present, column.drop_null()
    while isinstance(values.type, pa.FixedSizeListType) and not values.null_count:
        lengths, values = lengths * values.type.list_size, values.flatten()
    if values.null_count:
        raise InvalidArgumentError(f"column {name!r} has a null within a list")
    splits = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return _from_values(name, values), splits, is_present


def _from_values(name: str, values: pa.Array) -> Any:
    kind, types = values.type, pa.types
    if types.is_null(kind):
        return np.zeros(0, np.int64)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return values.to_numpy(zero_copy_only=False)
    if kind not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        raise InvalidArgumentError(f"column {name!r} has {kind}, which an Example cannot hold")
    values = values.cast(pa.large_binary())
    _, offsets, data = values.buffers()
    offsets = np.frombuffer(offsets, np.int64)[values.offset :][: len(values) + 1]
    data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return _strings_of(offsets - offsets[0], data, [len(values)])
