"""Gives the examples in docstrings their imports, and every test a folder of its own."""

import contextlib
import pathlib

import numpy as np
import pytest

import feedrace as fr


@pytest.fixture(autouse=True)
def _scratch(doctest_namespace, tmp_path, monkeypatch):
    doctest_namespace.update(fr=fr, np=np, contextlib=contextlib, pathlib=pathlib)
    monkeypatch.chdir(tmp_path)
