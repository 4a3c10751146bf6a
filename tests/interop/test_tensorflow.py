"""TensorFlow reads what feedrace writes, and feedrace reads what TensorFlow writes."""

import json
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf

from tensor_json import to_json, to_tf_features

ROOT = Path(__file__).parents[2]
ROWS = [[], [1, 3], [5]]
COMPRESSIONS = {"": "", ".gz": "GZIP", ".zlib": "ZLIB"}
LABEL = {"kind": "fixed", "dtype": "int64", "shape": []}
VARLEN = {"kind": "varlen", "dtype": "int64"}


def ragged(name, levels):
    partitions = [{"row_splits": f"{name}.row_splits_{level}"} for level in range(levels)]
    return {"kind": "ragged", "dtype": "int64", "partitions": partitions}


AS_RAGGED = {"features": {"rows": ragged("rows", 1), "label": LABEL}}
AS_VARLEN = {"features": {"rows": VARLEN, "rows.row_splits_0": VARLEN, "label": LABEL}}


def cargo_run(*arguments):
    command = ["cargo", "run", "--quiet", "--locked", *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ours")
    cargo_run("--example", "interop_writer", folder)
    return folder


def parse(record, spec):
    return tf.io.parse_single_example(record, to_tf_features(spec))


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_tensorflow_reads_our_examples(ours, suffix):
    (record,) = tf.data.TFRecordDataset(str(ours / f"example{suffix}"), COMPRESSIONS[suffix])
    whole = parse(record, AS_RAGGED)
    assert (whole["rows"].to_list(), whole["label"].numpy()) == (ROWS, 200)

    parts = parse(record, AS_VARLEN)
    joined = tf.RaggedTensor.from_row_splits(
        parts["rows"].values, parts["rows.row_splits_0"].values
    )
    assert joined.to_list() == ROWS

    blob = {"kind": "fixed", "dtype": "bytes", "shape": []}
    spec = {"deep": ragged("deep", 2), "": VARLEN, "no_list": VARLEN, "blob": blob}
    rest = parse(record, {"features": spec})
    assert rest["deep"].to_list() == [ROWS[:2], ROWS[2:]]
    assert rest[""].values.numpy().tolist() == [-(2**63), 2**63 - 1]
    assert rest["no_list"].values.shape == [0]
    assert rest["blob"].numpy() == b"\xff\0"


def test_tensorflow_reads_our_sharded_sequence_examples(ours):
    shards = [str(ours / f"episodes-0000{shard}-of-00002") for shard in range(2)]
    (records,) = tf.data.TFRecordDataset(shards).batch(10)
    context, steps, _ = tf.io.parse_sequence_example(
        records,
        {"robot": tf.io.FixedLenFeature([], tf.string)},
        {
            "position": tf.io.FixedLenSequenceFeature([2], tf.float32),
            "no_steps": tf.io.FixedLenSequenceFeature([], tf.float32),
        },
    )
    assert context["robot"].numpy().tolist() == [b"arm"] * 3
    assert steps["position"].numpy().tolist() == [[[0.5, 1.5], [2.5, -0.25]]] * 3
    assert steps["no_steps"].shape == [3, 0]


@pytest.mark.parametrize("compression", COMPRESSIONS.values())
@pytest.mark.parametrize("spec", [AS_RAGGED, AS_VARLEN], ids=["ragged", "varlen"])
def test_we_read_tensorflows_examples(tmp_path, compression, spec):
    rows = tf.ragged.constant(ROWS, tf.int64)
    lists = {
        "rows": rows.values.numpy(),
        "rows.row_splits_0": rows.row_splits.numpy(),
        "label": [200],
    }
    features = {key: {"int64_list": {"value": list(values)}} for key, values in lists.items()}
    record = tf.train.Example(features={"feature": features}).SerializeToString()
    with tf.io.TFRecordWriter(str(tmp_path / "file"), compression) as writer:
        writer.write(record)
    (tmp_path / "spec.json").write_text(json.dumps(spec))

    printed = cargo_run(
        "--bin", "feedrace", "parse", "--spec", tmp_path / "spec.json", tmp_path / "file"
    )
    assert json.loads(printed) == to_json(parse(record, spec))
