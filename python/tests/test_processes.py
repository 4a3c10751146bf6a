"""Exit, Ctrl-C and fork, each in a process of its own."""

import subprocess
import sys

import pytest

from support import run, run_script, write_ids

PRELUDE = """
import os, signal, threading, time
import feedrace as fr
ID = {"id": fr.io.FixedLenFeature([], fr.int64)}
"""


def test_importing_loads_no_library_but_numpy():
    before = "import sys, numpy; before = set(sys.modules); import feedrace"
    added = "{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names"
    assert run(sys.executable, "-c", f"{before}; print({added} - {{'numpy'}})") == "{'feedrace'}\n"


@pytest.mark.parametrize(
    "function",
    [
        "lambda n: sum(range(1000))",
        "lambda n: fr.cast([1.0] * 50_000, 'int8')",
        "lambda n: n and time.sleep(9999)",
    ],
)
def test_a_process_exits_quietly_in_mid_pass(function):
    script = f"{PRELUDE}numbers = iter(fr.Dataset.counter().map({function}, 2))\nnext(numbers)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_exit_waits_for_a_worker_that_is_freeing_what_a_dropped_pass_left():
    script = f"""{PRELUDE}
is_freeing = threading.Event()

class Slow:
    def __del__(self):
        if threading.current_thread().daemon and not is_freeing.is_set():
            is_freeing.set()
            time.sleep(0.05)
            print("freed")

def numbers():
    kept = Slow()
    while kept:
        yield 1

next(iter(fr.Dataset.from_generator(numbers)))
is_freeing.wait()
"""
    assert run_script(script) == "freed\n"


@pytest.mark.parametrize(
    "call",
    [
        "next(iter(fr.Dataset.range(1).map(lambda _: time.sleep(9999))))",
        "all(fr.Dataset.counter(1))",
        "fr.Dataset.range(1 << 60).batch(1 << 20).map(len).save('saved')",
        "os.mkfifo('pipe'); list(fr.TFRecordDataset('pipe'))",
    ],
)
def test_ctrl_c_interrupts(call):
    script = f"""{PRELUDE}
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_script(script) == "interrupted\n"


def test_a_child_reads_whatever_its_parent_was_doing_at_the_fork():
    write_ids("ids", range(2000))
    script = f"""{PRELUDE}
batches = fr.TFRecordDataset("ids").shuffle(99).parse(ID).batch(50).map(lambda b: b["id"].sum())
running = iter(batches.repeat())
with fr.io.TFRecordWriter("written") as writer:
    for _ in range(40):
        next(running)
        writer.write(b"once")
        if os.fork() == 0:
            try:
                list(running)
            except fr.Error as error:
                del running, writer
                os._exit("fork" not in str(error) or int(sum(batches)) != sum(range(2000)))
        assert os.wait()[1] == 0
print(len(list(fr.TFRecordDataset("written"))))
"""
    assert run_script(script) == "40\n"
