"""The training examples, and the manual's page on them."""

import json
import sys

import pytest

from support import ROOT, run, run_script, snippets, torchrun


def alone(*arguments):
    return run(sys.executable, *arguments)


@pytest.mark.parametrize(
    ("launch", "name"),
    [(alone, "train_torch.py"), (torchrun, "train_torch.py"), (alone, "train_jax.py")],
)
def test_an_example_learns_and_resumes_with_the_same_batches(launch, name):
    def train(*arguments):
        return json.loads(launch(ROOT / "examples/python" / name, *arguments).splitlines()[-1])

    unbroken = train("unbroken")
    assert unbroken["accuracy"] >= 0.95
    assert train("broken", "--stop-after", 150)["steps"] == 150 < unbroken["steps"]
    assert train("broken") == unbroken


def test_the_manual():
    run_script(snippets("docs/pytorch.md"))
