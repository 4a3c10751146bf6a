"""DataLoader workers, ranks, epochs and resuming."""

import json
import pickle
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import feedrace as fr
from feedrace.torch import IndexedDataset, IterableDataset, prefetch_to_device, to_torch
from support import ID, ids_of, torchrun, write_ids

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.fixture
def batches():
    return fr.TFRecordDataset(write_ids("ids", range(103))).shuffle(30).parse(ID).batch(5)


@pytest.mark.parametrize(
    ("workers", "options"),
    [
        (0, {}),
        (1, {}),
        (4, {}),
        (2, {"persistent_workers": True}),
        (2, {"persistent_workers": True, "multiprocessing_context": "spawn"}),
    ],
)
def test_one_file_gives_each_record_once_in_a_new_order_each_epoch(batches, workers, options):
    next(iter(batches))
    dataset = IterableDataset(batches)
    loader = DataLoader(dataset, batch_size=None, num_workers=workers, **options)
    first, second = ids_of(loader), ids_of(loader)
    assert sorted(first) == sorted(second) == list(range(103)) and first != second
    dataset.set_epoch(1)
    assert ids_of(loader) == ids_of(loader) == second


def test_workers_agree_on_the_epoch_when_their_number_changes():
    records = fr.data.RecordIndex(write_ids("ids", range(50))).global_shuffle(1)
    dataset = IterableDataset(records.parse(ID))
    for workers in 1, 3, 0, 2:
        assert sorted(ids_of(DataLoader(dataset, 4, num_workers=workers))) == list(range(50))


@pytest.mark.parametrize("workers", [0, 2])
def test_two_ranks_over_unequal_files_take_equal_steps(workers):
    write_ids("part-a", range(10))
    write_ids("part-b", range(10, 110))
    Path("rank.py").write_text(f"""
import json, pathlib, torch, feedrace as fr, feedrace.torch
torch.distributed.init_process_group("gloo")
records = fr.Dataset.list_files("part-*").interleave(fr.TFRecordDataset)
batches = records.parse({{"id": fr.io.FixedLenFeature([], fr.int64)}}).batch(4)
seen = []
dataset = fr.torch.IterableDataset(batches)
for batch in torch.utils.data.DataLoader(dataset, None, num_workers={workers}):
    torch.distributed.all_reduce(torch.ones(1))
    seen.append(batch["id"].tolist())
pathlib.Path(f"seen-{{torch.distributed.get_rank()}}").write_text(json.dumps(seen))
torch.distributed.destroy_process_group()
""")
    torchrun("rank.py")
    first, second = (json.loads(Path(f"seen-{rank}").read_text()) for rank in range(2))
    assert len(first) == len(second) == 14
    assert sorted(number for batch in first + second for number in batch) == list(range(110))


def test_ranks_stay_even_after_a_filter_and_need_not_when_endless(batches):
    few = batches.filter(lambda batch: batch["id"].min() < 30)
    steps = [len(list(IterableDataset(few, rank=rank, world_size=2))) for rank in range(2)]
    assert steps == [11, 11]
    assert len(next(iter(IterableDataset(batches.repeat(), rank=1, world_size=2)))["id"]) == 5


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_state_resumes_its_epoch_and_then_the_next(batches, device):
    unbroken = IterableDataset(batches, device=device)
    list(unbroken)
    running = iter(unbroken)
    next(running), next(running)
    resumed = pickle.loads(pickle.dumps(IterableDataset(batches)))
    resumed.load_state_dict(json.loads(json.dumps(unbroken.state_dict())))
    assert (ids_of(resumed), ids_of(resumed)) == (ids_of(running), ids_of(unbroken))


def test_a_state_from_the_end_of_an_epoch_does_not_cut_the_next_short(batches):
    dataset = IterableDataset(batches)
    list(dataset)
    dataset.load_state_dict(dataset.state_dict())
    dataset.set_epoch(1)
    assert len(ids_of(dataset)) == 103


def test_the_states_of_three_ranks_resume_on_two(batches):
    def ranks(count):
        return [
            IterableDataset(batches, rank=n, world_size=count, even=False) for n in range(count)
        ]

    old, new = ranks(3), ranks(2)
    seen = ids_of(next(iter(rank)) for rank in old)
    for rank in new:
        rank.load_state_dict([each.state_dict() for each in old])
        seen += ids_of(rank)
    assert sorted(seen) == list(range(103))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("steps", [7, 99])
def test_a_stateful_loader_resumes(batches, workers, steps):
    def loader():
        return StatefulDataLoader(IterableDataset(batches), None, num_workers=workers)

    unbroken, resumed = loader(), loader()
    running = iter(unbroken)
    [next(running, None) for _ in range(steps)]
    resumed.load_state_dict(unbroken.state_dict())
    rest = ids_of(running) if steps == 7 else ids_of(unbroken)
    assert (ids_of(resumed), ids_of(resumed)) == (rest, ids_of(unbroken))


def test_what_would_lose_or_repeat_records_is_refused(batches, monkeypatch):
    dataset = IterableDataset(batches)
    state = dataset.state_dict()
    next(iter(DataLoader(dataset, None, num_workers=1)))
    with pytest.raises(fr.errors.CheckpointError, match="StatefulDataLoader"):
        dataset.state_dict()
    dataset.load_state_dict(state)
    with pytest.raises(fr.errors.CheckpointError, match="StatefulDataLoader"):
        list(DataLoader(dataset, None, num_workers=1))
    with pytest.raises(ValueError, match="for_rank"):
        list(DataLoader(IterableDataset(batches.for_rank(0, 2)), None, num_workers=2))
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match="shard"):
        list(IterableDataset(batches.shard(2, 0)))


def test_every_layout_comes_through_a_worker():
    spec = ID | {
        "name": fr.io.FixedLenFeature([], fr.string),
        "rows": fr.io.RaggedFeature(fr.int64, "steps"),
        "steps": fr.io.VarLenFeature(fr.int64),
    }
    batches = fr.TFRecordDataset(write_ids("ids", range(3))).parse(spec).batch(3)
    (batch,) = DataLoader(IterableDataset(batches), None, num_workers=1)
    assert batch["name"].tolist() == [b"n0", b"n1", b"n2"]
    assert [row.tolist() for row in batch["rows"].unbind()] == [[], [0], [0, 1]]
    assert batch["steps"].to_dense().tolist() == [[0, 0], [0, 0], [0, 1]]


def test_tensors_share_memory_both_ways_round():
    array = next(iter(fr.Dataset.range(4).map(lambda n: torch.full([2], n)).batch(4)))
    assert to_torch(array).data_ptr() == array.ctypes.data
    assert to_torch(array[::-1]).tolist() == [[n, n] for n in (3, 2, 1, 0)]
    assert to_torch(array[:1][::-1]).tolist() == [[0, 0]]
    assert to_torch(fr.cast(array, "bfloat16")).dtype == torch.bfloat16


def test_prefetching_keeps_an_error_in_its_place():
    numbers = prefetch_to_device(
        fr.Dataset.range(3).map(lambda n: np.ones(1 // int(n - 1) + 1)), "meta"
    )
    assert next(numbers).is_meta
    with pytest.raises(ZeroDivisionError):
        next(numbers)
    assert [tensor.shape for tensor in numbers] == [(2,)]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_an_indexed_dataset_serves_a_sampler(start):
    dataset = IndexedDataset(write_ids("ids", range(20)), ID)
    loader = DataLoader(dataset, 3, shuffle=True, num_workers=1, multiprocessing_context=start)
    assert sorted(ids_of(loader)) == list(range(20))
    with pytest.raises(fr.Error, match="ids, record 2"):
        IndexedDataset("ids", {"steps": fr.io.FixedLenFeature([], fr.int64)})[2]


def test_a_map_may_reuse_a_tensor():
    buffer = torch.zeros(2)

    def refill_slowly(n):
        buffer.fill_(n)
        time.sleep(0.001)
        return buffer[1:]

    results = list(fr.Dataset.range(50).map(refill_slowly).with_pool(4))
    assert torch.cat(results).tolist() == list(range(50))
