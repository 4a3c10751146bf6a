"""A shell in an empty folder, with the `feedrace` command on its path."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
Shell = Callable[[str], str]


@pytest.fixture(scope="session")
def search_path() -> str:
    subprocess.run(
        ["cargo", "build", "--quiet", "--locked", "--bin", "feedrace"], cwd=ROOT, check=True
    )
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    return os.pathsep.join(
        [str(target / "debug"), str(ROOT / "examples/shell"), os.environ["PATH"]]
    )


@pytest.fixture
def shell(search_path: str, tmp_path: Path) -> Shell:
    """Runs a script that must succeed, and gives what it wrote to stdout and stderr."""

    def run(script: str) -> str:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": search_path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run
