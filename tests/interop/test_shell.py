"""The shell examples, and every transcript in the docs."""

import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, Shell

TRANSCRIPT = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```console" in page.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def table(tmp_path: Path) -> None:
    shutil.copy(ROOT / "examples/shell/mills.csv", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_transcripts(shell: Shell, page: Path) -> None:
    transcript = "".join(TRANSCRIPT.findall(page.read_text("utf-8")))
    commands = re.findall(r"^\$ (.*)$", transcript, re.MULTILINE)
    assert commands
    assert "".join(f"$ {command}\n{shell(command)}" for command in commands) == transcript


def test_inspect(shell: Shell, tmp_path: Path) -> None:
    report = shell("feedrace convert mills.csv -o unknown.gz && inspect.sh unknown.gz")
    assert "10 Examples" in report and '"Abbey Mill"' in report
    assert shell("feedrace parse --spec spec.json unknown.gz | wc -l").strip() == "10"
    assert "Abbey Mill" in (tmp_path / "records.html").read_text("utf-8")


def test_csv_to_shards(shell: Shell, tmp_path: Path) -> None:
    shell("csv-to-shards.sh mills.csv data")
    assert len(os.listdir(tmp_path / "data")) == 6
    assert shell("feedrace count data/train@4.tfrecord.gz") == "9\n"
    assert shell("feedrace cat data | sort") == shell(
        "feedrace convert mills.csv --to jsonl -o - | sort"
    )


def test_filter_loses_nothing_through_jq(shell: Shell, tmp_path: Path) -> None:
    kept = {
        "big": {"int64": ["-9223372036854775808", "9007199254740993"]},
        "blob": [{"base64": "/w=="}, "é\n"],
        "empty": {"bytes": []},
        "floats": [1.0, -0.0, 1e30, 1e-45, 123456790.0],
        "nan": {"float32": ["NaN", 2.0]},
        "none": None,
        "safe": [2**53, -(2**53)],
    }
    (tmp_path / "in.jsonl").write_text(f'{json.dumps(kept)}\n{{"drop": [1]}}\n')
    shell("feedrace convert in.jsonl -o in")
    assert shell("filter.sh 'select(.drop | not)' in out") == "1\n"
    assert json.loads(shell("feedrace cat out")) == kept
    assert shell("feedrace cat --raw out") == shell("feedrace cat --raw -n 1 in")


def test_rescue(shell: Shell, tmp_path: Path) -> None:
    shell("feedrace convert mills.csv -o sound")
    sound = (tmp_path / "sound").read_bytes()
    (tmp_path / "damaged").write_bytes(b"\xff" * 20 + sound[20:-3])
    assert "kept 8 records" in shell("rescue.sh damaged saved")
    assert shell("feedrace cat saved") == shell("feedrace cat --skip 1 -n 8 sound")


@pytest.mark.parametrize("call", ["head", "cat", "stats", "schema", "convert --to csv -o -"])
def test_no_control_character_reaches_a_terminal(
    shell: Shell, search_path: str, tmp_path: Path, call: str
) -> None:
    text = "a\x1b[2J\x9b\x7f\x07"
    (tmp_path / "in.jsonl").write_text(json.dumps({text: text}))
    shell("feedrace convert in.jsonl -o in")
    screen, terminal = pty.openpty()
    command = ["feedrace", *call.split(), tmp_path / "in"]
    subprocess.run(command, env={"PATH": search_path}, stdout=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert "2J" in shown and not re.search("[\x1b\x9b\x7f\x07]", shown)
