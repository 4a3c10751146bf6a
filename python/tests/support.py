"""What the tests share."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import feedrace as fr

ROOT = Path(__file__).parents[2]
ID = {"id": fr.io.FixedLenFeature([], fr.int64)}


def write_ids(path, ids):
    with fr.io.TFRecordWriter(path) as writer:
        for number in ids:
            writer.write({"id": number, "name": f"n{number}", "steps": np.arange(number % 4)})
    return str(path)


def ids_of(batches):
    return [number for batch in batches for number in np.ravel(batch["id"]).tolist()]


def plain(value):
    """A nest of tensors as Python's own types."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, list | fr.Dataset | fr.data.Iterator):
        return [plain(item) for item in value]
    if isinstance(value, fr.RaggedTensor):
        return value.to_list()
    if isinstance(value, fr.SparseTensor):
        return plain(value.to_dense())
    return value.tolist() if hasattr(value, "tolist") else value


def run(*command, **options):
    """What a program prints. It must end, and succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_script(source, name="script.py"):
    Path(name).write_text(textwrap.dedent(source))
    return run(sys.executable, name)


def snippets(page):
    """The Python on a page of the manual, as one script."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    assert blocks
    return "\n".join(blocks)


def torchrun(*arguments):
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback]
    return run("env", "GLOO_SOCKET_IFNAME=lo", *command, *arguments)
