"""Other programs read what `feedrace convert` writes, and the reverse."""

import csv
import datetime
import decimal
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
from conftest import Shell


def test_pyarrow_reads_our_parquet(shell: Shell, tmp_path: Path) -> None:
    first = {"id": [2**63 - 1], "x": [0.5, 1.5], "text": ["é"], "blob": [{"base64": "/w=="}]}
    records = [
        {"context": first, "sequence": {"steps": [[1, 2], {"int64": []}]}},
        {"x": {"float32": []}, "none": None},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    shell("feedrace convert in.jsonl -o out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "blob": [b"\xff", None],
        "id": [2**63 - 1, None],
        "none": [None, None],
        "steps": [[[1, 2], []], None],
        "text": ["é", None],
        "x": [[0.5, 1.5], []],
    }


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_we_read_pyarrows_parquet(shell: Shell, tmp_path: Path, codec: str) -> None:
    columns = {
        "bool": pa.array([True, None]),
        "category": pa.array(["a", None]).dictionary_encode(),
        "day": pa.array([datetime.date(1970, 1, 3), None]),
        "double": pa.array([0.1, None]),
        "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.uint8(), 2)),
        "image": pa.array([{"bytes": b"\xff", "size": 1}, None]),
        "large": pa.array([["x"], []], pa.large_list(pa.large_string())),
        "spans": pa.array([[{"start": 1}, {"start": 5}], None]),
        "time": pa.array([1500, None], pa.timestamp("ms")),
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet", compression=codec, row_group_size=1)
    lines = shell("feedrace convert in.parquet -o out && feedrace cat out").splitlines()
    assert list(map(json.loads, lines)) == [
        {
            "bool": [1],
            "category": ["a"],
            "day": [2],
            "double": [0.1],
            "fixed": [1, 2],
            "image/bytes": [{"base64": "/w=="}],
            "image/size": [1],
            "large": ["x"],
            "spans/start": [1, 5],
            "time": [1500],
        },
        {"fixed": [3, 4], "large": {"bytes": []}},
    ]


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pa.array([1, 2**63], pa.uint64()), 'record 1, feature "x": 9223372036854775808 does not'),
        (pa.array([1.0, 1e300]), "does not fit float32"),
        (pa.array([1.0, 16777217.0]), "would round"),
        (pa.array([[1], [None]]), "a null in it"),
        (pa.array([[[[1]]]]), "nothing deeper"),
        (pa.array([decimal.Decimal("1.5")]), "no type for Decimal"),
    ],
)
def test_parquet_that_does_not_fit_is_refused(
    shell: Shell, tmp_path: Path, column: pa.Array, cause: str
) -> None:
    pq.write_table(pa.table({"x": column}), tmp_path / "in.parquet")
    assert cause in shell("! feedrace convert in.parquet -o out && test ! -e out")


@pytest.mark.parametrize(("suffix", "compression"), [("gz", "GZIP"), ("zlib", "ZLIB")])
def test_a_table_goes_from_python_to_tensorflow_and_back(
    shell: Shell, tmp_path: Path, suffix: str, compression: str
) -> None:
    rows = [["id", "text"]] + [[str(row), f' say "{row}",\nthen stop '] for row in range(30_000)]
    with open(tmp_path / "in.csv", "w", newline="") as table:
        csv.writer(table).writerows(rows)
    shell(f"feedrace convert in.csv -o out.{suffix} && feedrace convert out.{suffix} -o out.csv")

    (records,) = tf.data.TFRecordDataset(str(tmp_path / f"out.{suffix}"), compression).batch(10**5)
    spec = {"id": tf.io.FixedLenFeature([], tf.int64), "text": tf.io.FixedLenFeature([], tf.string)}
    parsed = tf.io.parse_example(records, spec)
    pairs = zip(parsed["id"].numpy(), parsed["text"].numpy(), strict=True)
    assert [[str(row), text.decode()] for row, text in pairs] == rows[1:]
    with open(tmp_path / "out.csv", newline="") as table:
        assert list(csv.reader(table)) == rows
