"""The parsing cases of `tests/conformance`, through Python's specs and tensors."""

import base64
import json

import numpy as np

import feedrace as fr
from support import ROOT


def value_of(item, dtype):
    if dtype != "bytes":
        return item
    return base64.b64decode(item["base64"]) if isinstance(item, dict) else item.encode()


def feature_of(fields):
    kind, dtype, default = fields["kind"], fields["dtype"], fields.get("default")
    if isinstance(default, list):
        default = [value_of(item, dtype) for item in default]
    elif default is not None:
        default = value_of(default, dtype)
    if kind == "fixed":
        return fr.io.FixedLenFeature(fields["shape"], dtype, default)
    if kind == "fixed_sequence":
        allow_missing = fields.get("allow_missing", False)
        return fr.io.FixedLenSequenceFeature(fields["shape"], dtype, allow_missing, default)
    if kind == "sparse":
        keys, is_sorted = (fields["index_keys"], fields["value_key"]), fields.get("already_sorted")
        return fr.io.SparseFeature(*keys, dtype, fields["size"], bool(is_sorted))
    if kind == "ragged":
        return fr.io.RaggedFeature(dtype, fields.get("value_key"), fields.get("partitions", []))
    return fr.io.VarLenFeature(dtype)


def spec_of(groups):
    groups = {
        group: {name: feature_of(fields) for name, fields in features.items()}
        for group, features in groups.items()
    }
    if "features" in groups:
        return fr.io.Spec.of(groups["features"])
    return fr.io.Spec.sequence(groups.get("context"), groups.get("sequence"))


def check(found, expected):
    if isinstance(found, dict):
        assert found.keys() == expected.keys()
        for name in found:
            check(found[name], expected[name])
        return
    if "row_splits" in expected:
        assert [splits.tolist() for splits in found.nested_row_splits] == expected["row_splits"]
        found = found.flat_values
    elif "indices" in expected:
        assert found.indices.tolist() == expected["indices"]
        assert list(found.dense_shape) == expected["dense_shape"]
        found = found.values
    dtype = object if expected["dtype"] == "bytes" else expected["dtype"]
    values = np.array([value_of(item, expected["dtype"]) for item in expected["values"]], dtype)
    found = np.asarray(found, object if isinstance(found, bytes) else None)
    np.testing.assert_array_equal(found, values.reshape(expected.get("shape", -1)), strict=True)


def test_every_parsing_case():
    cases = (ROOT / "tests/conformance/cases/parse.jsonl").read_text().splitlines()
    assert len(cases) > 100
    for case in map(json.loads, cases):
        records = [base64.b64decode(record) for record in case["records"]]
        try:
            found = spec_of(case["spec"]).parse(records if case["batched"] else records[0])
        except fr.Error as error:
            assert "error" in case, (case["name"], error)
            assert error.feature == case["error"].get("feature", error.feature), case["name"]
        else:
            assert "expect" in case, case["name"]
            check(found, case["expect"])
