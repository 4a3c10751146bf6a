"""Each stage gives the same elements, in whichever form the next one asks for them."""

import pickle
import time

import numpy as np
import pytest

import feedrace as fr
from support import ID, ids_of, plain, write_ids

STAGES = {
    "shuffle": lambda d: d.shuffle(5, 3).epoch(0),
    "repeat": lambda d: d.repeat(2).skip(3).take(20).shard(2, 1).prefetch(2),
    "mix": lambda d: fr.Dataset.sample_from_datasets([d, d.concatenate(d)], seed=1).epoch(0),
    "filter": lambda d: d.filter(lambda record: len(record) % 2),
    "take_while": lambda d: d.take_while(lambda record: b"n7" not in record),
    "map": lambda d: d.map(bytearray).map(bytes),
    "scan": lambda d: d.scan(None, lambda last, record: (record, last or record)),
    "interleave": lambda d: fr.Dataset.range(3).interleave(d.take, 2),
    "zip": lambda d: fr.Dataset.zip(d, d.skip(1)).enumerate().map(lambda _, pair: pair[1]),
    "cache": lambda d: d.cache().repeat(2).unique(),
    "disk": lambda d: d.cache("cache"),
    "window": lambda d: d.window(3, 2).flat_map(lambda window: window),
    "rebatch": lambda d: d.batch(5).rebatch([2, 3]).unbatch(),
    "resample": lambda d: (
        d.rejection_resample(lambda r: len(r) % 2, [1, 1]).map(lambda _, r: r).epoch(0)
    ),
    "ranks": lambda d: d.for_rank(1, 3).even(),
}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_gives_the_same_in_every_form_and_after_any_resume(name):
    records = STAGES[name](fr.TFRecordDataset(write_ids("ids", range(13))))
    expected = list(records)
    assert len(expected) > 2 and all(type(record) is bytes for record in expected)
    assert [record for batch in records.batch(4) for record in batch] == expected
    ids = fr.io.parse_example(expected, ID)["id"].tolist()
    assert ids_of(records.parse(ID).batch(4)) == ids_of(records.batch(4).parse(ID)) == ids

    elements = iter(records)
    for taken in range(len(expected) + 1):
        saved = pickle.loads(pickle.dumps(elements.checkpoint()))
        assert list(records.resume(saved)) == expected[taken:]
        next(elements, None)


@pytest.mark.parametrize("skips", [False, True])
def test_parse_and_batch_stay_fused(skips):
    write_ids("ids", range(9))
    parsed = fr.Dataset.list_files("ids").interleave(fr.TFRecordDataset).shuffle(4).parse(ID)
    batches = iter((parsed.ignore_errors() if skips else parsed).batch(4).prefetch())
    assert sorted(ids_of(batches)) == list(range(9))
    assert "parse + batch" in [stage["name"] for stage in batches.profile().stages]
    assert batches.profile().verdict in str(batches.profile())


def test_a_consumer_that_never_has_to_wait_gets_everything():
    blocks = fr.Dataset.from_tensors(np.zeros(1 << 20, np.uint8)).repeat(200)
    assert len([time.sleep(0.003) for _ in blocks]) == 200


def test_a_pipeline_pickles_as_its_calls():
    index = fr.data.RecordIndex(write_ids("ids", range(30)))
    files = fr.Dataset.list_files("ids").interleave(fr.TFRecordDataset)
    mixed = fr.Dataset.sample_from_datasets([files, index.global_shuffle(1)], seed=2)
    dataset = mixed.parse(ID).map(dict).batch(7).map_features({"id": lambda x: fr.cast(x, "int8")})
    assert plain(pickle.loads(pickle.dumps(dataset))) == plain(dataset)


def test_a_split_after_a_shuffle_that_is_not_repeated_does_not_overlap():
    shuffled = fr.Dataset.range(40).shuffle(40, 1, reshuffle_each_iteration=False)
    assert sorted([*shuffled.take(30), *shuffled.skip(30)]) == list(range(40))


def test_padding_follows_nests_of_shapes_and_values():
    pairs = fr.Dataset.range(1, 3).map(lambda n: ({"x": np.arange(n), "s": [b"a"] * n}, n))
    padded = pairs.padded_batch(2, ({"x": [3], "s": [None]}, []), ({"x": -1, "s": "_"}, 0))
    expected = {"x": [[0, -1, -1], [0, 1, -1]], "s": [[b"a", b"_"], [b"a", b"a"]]}
    assert plain(padded) == [(expected, [1, 2])]
    assert plain(pairs.padded_batch(2))[0][0]["x"] == [[0, 0], [0, 1]]


def test_padded_shapes_nest_to_any_depth():
    nested = fr.Dataset.range(1, 3).map(lambda n: ((np.arange(n), n), n))
    padded = nested.padded_batch(2, (([3], []), []))
    assert plain(padded) == [(([[0, 0, 0], [0, 1, 0]], [1, 2]), [1, 2])]


@pytest.mark.parametrize("initial", [None, [0.8, 0.2, 0]])
def test_resampling_reaches_its_target_anew_in_each_epoch(initial):
    rows = fr.Dataset.range(2000).map(lambda n: (n, int(n % 5 == 0)))
    pairs = rows.rejection_resample(lambda _, label: label, [0.4, 0.4, 0.2], initial).batch(2000)
    classes, (numbers, labels) = pairs.get_single_element()
    common, rare = np.bincount(classes)
    assert classes.tolist() == labels.tolist() and rare == 400 and 340 < common < 460
    assert pairs.get_single_element()[1][0].tolist() != numbers.tolist()
    with pytest.raises(fr.Error, match="class 1 is not among the 1"):
        list(rows.rejection_resample(lambda _, label: label, [1]))
    with pytest.raises(fr.Error, match="not negative"):
        rows.rejection_resample(max, [2, -1, 0], initial)


def test_buckets_pad_to_their_boundary():
    sequences = fr.Dataset.from_tensor_slices([1, 5, 2]).map(lambda n: {"x": np.ones(n, int)})
    length = lambda element: len(element["x"])  # noqa: E731
    batches = sequences.bucket_by_sequence_length(length, [4, 7], [2, 2, 2], None, 9, True)
    assert plain(batches) == [{"x": [[1, 9, 9], [1, 1, 9]]}, {"x": [[1, 1, 1, 1, 1, 9]]}]


def test_packing_loses_no_token():
    texts = fr.Dataset.range(200).map(lambda n: {"x": [int(n) + 1] * (n % 23)})
    tokens = np.concatenate([row["x"] for row in texts.pack({"x": 16}, overlong="split")])
    assert np.bincount(tokens, minlength=201)[1:].tolist() == [n % 23 for n in range(200)]


def test_ops_reach_nested_features_and_name_them_in_errors():
    elements = fr.Dataset.from_tensor_slices(({"text": ["1", "x"]}, [5, 6]))
    numbers = iter(elements.map_features({(0, "text"): fr.strings.to_number}))
    assert plain(next(numbers)) == ({"text": 1.0}, 5)
    with pytest.raises(fr.Error, match='record 1, feature "text"'):
        next(numbers)
    with pytest.raises(TypeError):
        elements.map_features({1: lambda x: x + 1})


def test_ranks_resume_on_another_number_of_ranks():
    index = fr.data.RecordIndex(write_ids("ids", range(60)))
    share = lambda *rank: index.global_shuffle(7).for_rank(*rank).parse(ID).batch(5)  # noqa: E731
    passes = [iter(share(rank, 3)) for rank in range(3)]
    seen = ids_of(next(one) for one in passes)
    run = fr.data.Checkpoint.merge(one.checkpoint() for one in passes)
    seen += [number for rank in range(2) for number in ids_of(share(rank, 2).resume(run))]
    assert sorted(seen) == list(range(60))
