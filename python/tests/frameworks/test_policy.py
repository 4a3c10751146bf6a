"""The example that trains a policy on RLDS episodes."""

import json
import sys

import pytest

import feedrace as fr
from support import ROOT, run, torchrun


@pytest.mark.parametrize("launch", [lambda *words: run(sys.executable, *words), torchrun])
def test_the_policy_learns_from_a_mix_of_folders(launch):
    folders = [fr.tfds.write_sample(name) for name in ("first", "second")]
    printed = launch(ROOT / "examples/python/train_policy.py", *folders, "--weights", 3, 1)
    losses = json.loads(printed.splitlines()[-1])
    assert losses["last_loss"] < losses["first_loss"] / 10
