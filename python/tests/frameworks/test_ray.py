"""The datasource and the sink, on a local Ray, and Arrow."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import feedrace as fr
import feedrace.ray
from local_ray import local_ray
from support import ID, snippets, write_ids


@pytest.fixture(scope="module")
def ray():
    with local_ray() as started:
        yield started


def rows(dataset):
    found = (
        row for batch in dataset.iter_batches(batch_format="pyarrow") for row in batch.to_pylist()
    )
    return sorted(found, key=lambda row: row["id"])


def test_our_rows_are_those_of_rays_own_reader(ray):
    with fr.io.TFRecordWriter("part@3.tfrecords", sharded=True) as writer:
        for n in range(60):
            lists = {"ints": [n] * (2 + n % 3), "floats": [n / 4, 1.0], "strings": ["a", "b" * n]}
            writer.write({"id": n, "float": n / 8, "string": b"\xff" * n, "none": None, **lists})
    ours = rows(fr.ray.read_tfrecords(Path.cwd()))
    assert len(ours) == 60 and ours == rows(ray.data.read_tfrecords(str(Path.cwd())))


def test_a_large_file_is_divided_among_tasks(ray, monkeypatch):
    monkeypatch.setattr(fr.ray, "_PIECE_BYTES", 1000)
    source = fr.ray.TFRecordDatasource(write_ids("ids", range(99)), ID)
    assert len(source.get_read_tasks(3)) == 3
    assert rows(ray.data.read_datasource(source)) == [{"id": n} for n in range(99)]


def test_a_small_input_makes_few_blocks_unless_more_are_asked_for(ray):
    with fr.io.TFRecordWriter("wide") as writer:
        for n in range(20):
            writer.write({"id": n, "x": bytes(1 << 20)})
    assert fr.ray.read_tfrecords("wide").materialize().num_blocks() == 4
    assert fr.ray.read_tfrecords("wide", override_num_blocks=10).materialize().num_blocks() == 10


def test_what_the_sink_writes_reads_back(ray):
    table = {
        "id": [0, 1, 2],
        "maybe": [0.5, None, 1.5],
        "name": [b"a", b"", None],
        "words": [[b"x", b"y"], [], None],
    }
    fr.ray.write_tfrecords(ray.data.from_arrow(pa.table(table)), "out", ".tfrecord.gz")
    assert rows(fr.ray.read_tfrecords("out")) == pa.table(table).to_pylist()

    grids = np.arange(12).reshape(3, 2, 2)
    fr.ray.write_tfrecords(ray.data.from_numpy(grids), "grids")
    parsed = fr.TFRecordDataset("grids").parse({"data": fr.io.FixedLenFeature([2, 2], fr.int64)})
    assert parsed.batch(3).get_single_element()["data"].tolist() == grids.tolist()


def test_feature_lists_are_not_dropped_for_want_of_features():
    with fr.io.TFRecordWriter("episodes") as writer:
        writer.write(fr.io.serialize_sequence_example({"id": 1}, {"x": [1, 2]}))
    (task,) = fr.ray.TFRecordDatasource("episodes").get_read_tasks(1)
    with pytest.raises(fr.Error, match="episodes.*give features"):
        list(task())


def test_every_layout_becomes_a_column():
    batch = {
        "grid": np.zeros((2, 0, 3)),
        "group": {"strings": fr.ByteStrings([["a"], ["b"]]), "empty": {}},
        "sparse": fr.SparseTensor([[1, 2], [0, 1]], [7, 9], [2, 3]),
    }
    assert fr.arrow.to_table(batch).to_pylist() == [
        {"grid": [], "group": {"strings": [b"a"]}, "sparse": {"indices": [[1]], "values": [9]}},
        {"grid": [], "group": {"strings": [b"b"]}, "sparse": {"indices": [[2]], "values": [7]}},
    ]


def test_the_manual(ray):
    exec(snippets("docs/ray.md"), {})
