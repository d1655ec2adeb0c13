"""The benchmark of everything leaves nothing out. No benchmark is run here."""

from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def everything(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("everything")


def test_every_command_method_and_call_has_a_line(everything):
    assert everything.untimed(everything.LINES) == []


@pytest.mark.parametrize("command", ["hide", "party audit", "perturb --method swap", "veilmine.verify"])
def test_a_missing_line_is_noticed(everything, command):
    assert everything.untimed([line for line in everything.LINES if line.command != command]) == [command]
