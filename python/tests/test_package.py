"""The wheel, the stubs and the manual."""

import sys
import tarfile
from pathlib import Path

from support import ROOT, run, snippets, write_ids


def test_the_wheel_runs_the_manual_in_an_environment_of_its_own():
    run("maturin", "build", "--strip", "--out", Path.cwd(), cwd=ROOT)
    (wheel,) = Path().glob("feedrace-*-abi3-*.whl")
    run(sys.executable, "-m", "venv", "fresh")
    run("fresh/bin/pip", "install", wheel)
    installed = run("fresh/bin/pip", "freeze").splitlines()
    assert [line[:5] for line in installed] == ["feedr", "numpy"]
    run("fresh/bin/python", "-c", snippets("docs/python.md"))
    assert run("fresh/bin/feedrace", "count", write_ids("ids", range(7))).split()[0] == "7"


def test_the_source_distribution_has_every_crate():
    run("maturin", "sdist", "--out", Path.cwd(), cwd=ROOT)
    (archive,) = Path().glob("feedrace-*.tar.gz")
    with tarfile.open(archive) as sources:
        sources.extractall(filter="data")
    (manifest,) = Path().glob("feedrace-*/python/Cargo.toml")
    assert "feedrace-pipeline" in run("cargo", "tree", "--manifest-path", manifest)


def test_the_stubs_are_those_of_the_native_module():
    Path("allowed").write_text("feedrace._native.__all__")  # PyO3 lists every name there
    options = ["--ignore-disjoint-bases", "--ignore-positional-only", "--allowlist=allowed"]
    assert "Success" in run(sys.executable, "-m", "mypy.stubtest", *options, "feedrace._native")
