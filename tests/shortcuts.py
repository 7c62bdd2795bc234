"""Fixtures that leave out a slow part of a run, for tests that are about another part."""

import pytest


@pytest.fixture
def no_compiled_checks(monkeypatch):
    """Skip the comparisons of compiled code with its Python, which outlast a small search."""
    monkeypatch.setattr("evo.run.checking._compared", lambda *_: None)


@pytest.fixture
def search_only(no_compiled_checks, monkeypatch):
    """Skip those comparisons and the baselines, which also play in Python."""
    monkeypatch.setattr("evo.run.loop.episodic.EpisodeJudge.baselines", lambda *_: {})
