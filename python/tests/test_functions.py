"""Python functions in a pipeline."""

import asyncio
import gc
import multiprocessing
import os
import threading
import time
import traceback
import weakref
from collections import OrderedDict, namedtuple
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import feedrace as fr
from support import ID, plain, write_ids


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.fixture(params=["thread", "threads", "pool"])
def where(request, pool):
    return {"threads": {"num_parallel_calls": 3}, "pool": {"executor": pool}}.get(request.param, {})


def noisy(n, random):
    return n + random.random()


def all_noisy(numbers, randoms):
    return list(map(noisy, numbers, randoms))


def refuse_sevens(n):
    if n % 7 == 0:
        raise KeyError(int(n))
    return n


def all_refuse_sevens(numbers):
    return list(map(refuse_sevens, numbers))


def die(_):
    os._exit(1)


def test_order_seeds_and_resume_do_not_depend_on_where_a_function_runs(where):
    numbers = fr.Dataset.range(500).shuffle(50)
    expected = list(numbers.map(noisy, seed=4).epoch(1))
    assert expected != list(numbers.map(noisy, seed=4).epoch(2))
    for function, chunked in (noisy, False), (all_noisy, True):
        dataset = numbers.map(function, seed=4, chunked=chunked, **where).epoch(1)
        elements = iter(dataset)
        first = [next(elements) for _ in range(123)]
        assert first + list(dataset.resume(elements.checkpoint())) == expected


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("stage", [fr.Dataset.map, fr.Dataset.filter])
def test_an_exception_costs_only_its_element(where, chunked, stage):
    function = all_refuse_sevens if chunked else refuse_sevens
    dataset = stage(fr.Dataset.range(300), function, chunked=chunked, **where)
    elements = iter(dataset.ignore_errors())
    assert list(elements) == [n for n in range(300) if n % 7]
    assert [error.args[0] for error in elements.report().errors] == list(range(0, 300, 7))
    with pytest.raises(KeyError) as raised:
        list(dataset)
    assert "in refuse_sevens" in "".join(traceback.format_exception(raised.value))


def test_an_exception_is_told_the_place_of_its_record():
    parsed = fr.TFRecordDataset(write_ids("ids", range(1, 9))).shuffle(9).parse(ID)
    with pytest.raises(KeyError) as raised:
        list(parsed.map(lambda features: refuse_sevens(features["id"])))
    assert raised.value.__notes__[0].startswith("ids, record 6, offset")


def test_a_broken_pool_ends_the_pass_and_cannot_be_ignored():
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        pytest.raises(BrokenExecutor),
    ):
        list(fr.Dataset.range(9).map(die, executor=executor).ignore_errors())


def test_stop_iteration_in_a_function_does_not_pass_for_the_end():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(fr.Dataset.range(3).map(lambda _: next(iter(()))))


def test_a_chunk_that_fails_is_tried_again_as_it_was():
    def add_one(rows):
        for row in rows:
            row["x"] += 1
            refuse_sevens(row["x"][0])
        return rows

    rows = fr.Dataset.range(99).map(lambda n: {"x": np.array([n])}).map(add_one, chunked=True)
    assert plain(rows.ignore_errors()) == [{"x": [n]} for n in range(1, 100) if n % 7]


def test_a_chunk_needs_a_result_for_each_element():
    with pytest.raises(fr.Error, match="0 results came for 1"):
        list(fr.Dataset.range(3).map(lambda _: [], chunked=True))


def test_objects_pass_untouched_until_a_stage_needs_tensors():
    objects = fr.Dataset.range(4).map(lambda n: {n} if n % 2 else None).shuffle(1)
    assert list(objects) == [None, {1}, None, {3}]
    assert plain(objects.filter(bool).map(max).batch(2)) == [[1, 3]]
    with pytest.raises(fr.Error, match="NoneType"):
        list(objects.batch(2))


def test_a_batch_copies_each_result_at_once():
    def reusing():
        buffer = np.zeros(1, int)
        for buffer[0] in range(300):
            yield buffer

    assert plain(fr.Dataset.from_generator(reusing).batch(300)) == [[[n] for n in range(300)]]


def test_a_cache_is_safe_from_later_changes():
    def spoil(array):
        array += 1
        return array

    assert plain(fr.Dataset.range(1).map(lambda _: np.zeros(1)).cache().map(spoil).repeat(2)) == [
        [1.0],
        [1.0],
    ]


def test_take_spares_the_calls_beyond_it():
    calls = []
    assert len(list(fr.Dataset.counter().map(calls.append).take(5))) == len(calls) == 5


def test_a_function_may_read_a_dataset_that_has_functions():
    inner = lambda n: fr.Dataset.range(n).map(lambda k: 2 * k)  # noqa: E731
    assert list(fr.Dataset.range(4).map(lambda n: sum(inner(n)))) == [0, 0, 2, 6]
    assert list(fr.Dataset.range(4).flat_map(inner).map(lambda n: (gc.collect(), n)[1])) == [
        *[0, 0, 2, 0, 2, 4]
    ]


def test_an_object_whose_method_is_in_its_own_pipeline_is_collected():
    class Owner:
        def __init__(self):
            self.numbers = iter(fr.Dataset.counter().map(self.double))

        def double(self, n):
            return 2 * n

    before, owner = set(threading.enumerate()), Owner()
    assert next(owner.numbers) == 0
    workers = [
        thread for thread in set(threading.enumerate()) - before if thread.name == "feedrace"
    ]
    alive = weakref.ref(owner)
    del owner
    while alive() is not None:
        gc.collect()
    assert workers
    for thread in workers:
        thread.join()


def test_threads_can_share_an_iterator():
    numbers, seen = iter(fr.Dataset.range(5000).map(int)), []
    threads = [threading.Thread(target=lambda: seen.extend(list(numbers))) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sorted(seen) == list(range(5000))


def test_async_for_lets_other_tasks_run_and_a_cancelled_wait_loses_nothing():
    is_open = threading.Event()

    async def read():
        numbers = aiter(fr.Dataset.range(50).map(lambda n: is_open.wait() and n))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(numbers), 0.01)
        asyncio.get_running_loop().call_later(0.01, is_open.set)
        return [n async for n in numbers]

    assert asyncio.run(read()) == list(range(50))


def test_a_generator_and_a_scan_may_reuse_their_arrays():
    def rows():
        row = {"x": np.zeros(1, int)}
        for n in range(4):
            row["x"][0] = n
            yield row

    def add(total, row):
        total += row["x"]
        return total, total

    generated = fr.Dataset.from_generator(rows)
    assert [row["x"][0] for row in list(generated)] == [0, 1, 2, 3]
    assert [total[0] for total in list(generated.scan(np.zeros(1), add))] == [0, 1, 3, 6]
    signed = fr.Dataset.from_generator(rows, output_signature={"x": fr.TensorSpec([1], fr.int64)})
    assert [row["x"][0] for row in list(signed)] == [0, 1, 2, 3]


BUFFER = np.zeros(2, int)
Pair = namedtuple("Pair", "first second")


@dataclass(frozen=True)
class Row:
    x: np.ndarray


def refill(n):
    BUFFER[:] = n
    return BUFFER


def refill_each(ns):
    return map(refill, ns)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda x: x, lambda x: x),
        (lambda x: {"x": [(x[1:],)]}, lambda x: x["x"][0][0]),
        (lambda x: np.broadcast_to(x, (3, 2)), lambda x: x[0]),
        (lambda x: np.asarray(memoryview(x)), lambda x: x),
        (lambda x: Pair(0, OrderedDict(x=Row(x))), lambda x: x.second["x"].x),
    ],
)
def test_a_map_may_reuse_its_buffer(wrap, unwrap):
    results = list(fr.Dataset.range(50).map(lambda n: wrap(refill(n))))
    assert [unwrap(result)[0] for result in results] == list(range(50))
    results = list(fr.Dataset.from_generator(lambda: (wrap(refill(n)) for n in range(50))))
    assert [unwrap(result)[0] for result in results] == list(range(50))


def test_a_buffer_may_be_reused_in_chunks_and_in_processes(pool):
    numbers, expected = fr.Dataset.range(50), [[n, n] for n in range(50)]
    assert plain(numbers.map(refill, executor=pool)) == expected
    assert plain(numbers.map(refill_each, chunked=True)) == expected


def refill_slowly(n):
    refill(n)
    time.sleep(0.001)
    return BUFFER


def read_back(n):
    return int(refill_slowly(n)[0])


NUMBERS = fr.Dataset.range(40)
SLOW_STAGES = {
    "its buffer": NUMBERS.map(lambda n: refill_slowly(n)[:1].reshape(())),
    "foreign memory": NUMBERS.map(lambda n: np.asarray(memoryview(refill_slowly(n)))[1, ...]),
    "its buffer, later": NUMBERS.map(lambda n: refill_slowly(n)[0, ...] if n > 9 else read_back(n)),
    "scratch": NUMBERS.map(read_back),
    "chunked": NUMBERS.map(lambda ns: map(read_back, ns), chunked=True),
    "filter": NUMBERS.filter(lambda n: read_back(n) == n),
    "take_while": NUMBERS.take_while(lambda n: read_back(n) == n),
    "flat_map": NUMBERS.flat_map(lambda n: fr.Dataset.from_tensors(read_back(n))),
    "scan": NUMBERS.scan(0, lambda state, n: (state, read_back(n))),
}


@pytest.mark.parametrize("name", SLOW_STAGES)
def test_a_stage_makes_one_call_at_a_time_even_in_two_passes(name):
    numbers = SLOW_STAGES[name]
    pairs = fr.Dataset.zip(numbers, numbers.skip(3)).with_pool(4)
    assert [(int(a), int(b)) for a, b in pairs] == [(n, n + 3) for n in range(37)]
    # Last, so that no call of the pass that `zip` dropped runs into the next test.
    assert plain(numbers.with_pool(4)) == list(range(40))


def test_a_generator_that_waits_holds_up_no_other_pass():
    is_open = threading.Event()

    def waiting():
        yield 1
        is_open.wait()

    ones = fr.Dataset.from_generator(waiting)
    passes = [iter(ones) for _ in range(3)]
    assert [next(each) for each in passes] == [1, 1, 1]
    is_open.set()
    assert [list(each) for each in passes] == [[], [], []]


@pytest.mark.parametrize("calls", [2, fr.data.AUTOTUNE])
def test_slow_calls_overlap_on_request(calls):
    inside, crowds = set(), []

    def slow(n):
        inside.add(n)
        time.sleep(0.002)
        crowds.append(len(inside))
        inside.remove(n)
        return n

    assert list(fr.Dataset.range(100).map(slow, calls).with_pool(2)) == list(range(100))
    assert max(crowds) == 2


def test_what_a_function_lets_go_of_is_not_copied():
    addresses = []

    def split(row):
        made = np.zeros(4)
        addresses.append([made.ctypes.data, row["x"].ctypes.data])
        return made[:2], made[2:], row

    ((made, _, row),) = fr.Dataset.from_tensors({"x": [1, 2]}).map(split)
    assert addresses == [[made.ctypes.data, row["x"].ctypes.data]]


def test_a_generator_takes_the_dtypes_of_its_signature():
    def first(item, spec):
        return next(iter(fr.Dataset.from_generator(lambda: [item], output_signature=spec)))

    spec = {"x": fr.TensorSpec([None]), "s": fr.TensorSpec([None], fr.string)}
    row, label = first(({"x": np.ones(2), "s": []}, 7), (spec, fr.TensorSpec([], np.int32)))
    assert (row["x"].dtype, row["s"].tolist(), label.dtype) == (np.float32, [], np.int32)
    assert first([0.1], fr.TensorSpec([1], np.float64))[0] == 0.1
    for unfit in 300, 1.5, "7":
        with pytest.raises(fr.Error, match="uint8"):
            first(unfit, fr.TensorSpec([], np.uint8))


def test_the_keys_of_a_dict_do_not_pass_for_the_results_of_a_chunk():
    with pytest.raises(fr.Error, match="not a dict"):
        list(fr.Dataset.range(1).map(lambda ns: {"ids": ns}, chunked=True))
