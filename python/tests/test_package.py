"""The wheel, the stubs and the manual."""

import sys
from pathlib import Path

import pytest

from support import ROOT, run, run_script, snippets, write_ids


def test_the_wheel_runs_the_manual_in_an_environment_of_its_own():
    run("maturin", "build", "--strip", "--out", Path.cwd(), cwd=ROOT)
    (wheel,) = Path().glob("feedrace-*-abi3-*.whl")
    run(sys.executable, "-m", "venv", "fresh")
    run("fresh/bin/pip", "install", wheel)
    installed = run("fresh/bin/pip", "freeze").splitlines()
    assert [line[:5] for line in installed] == ["feedr", "numpy"]
    run("fresh/bin/python", "-c", snippets("docs/python.md"))
    assert run("fresh/bin/feedrace", "count", write_ids("ids", range(7))).split()[0] == "7"


@pytest.mark.parametrize("page", ["README.md", "docs/images.md"])
def test_the_manual(page):
    run_script(snippets(page))


def test_the_stubs_are_those_of_the_native_module():
    Path("allowed").write_text("feedrace._native.__all__")  # PyO3 lists every name there
    options = ["--ignore-disjoint-bases", "--ignore-positional-only", "--allowlist=allowed"]
    assert "Success" in run(sys.executable, "-m", "mypy.stubtest", *options, "feedrace._native")
