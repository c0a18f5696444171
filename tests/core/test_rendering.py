"""Compiled templates are kept, where that is possible."""

import sys

import pytest
from jinja2 import Environment

from riskrules.core import rendering


@pytest.fixture
def render_afresh(monkeypatch):
    """As a new process would, whose bytecode goes to this folder."""

    def render(folder):
        monkeypatch.setattr(sys, "pycache_prefix", str(folder))
        rendering._environment.cache_clear()
        return rendering.render("rules.txt.j2", name="A name", notes=[], lines=[])

    yield render
    rendering._environment.cache_clear()


def test_a_template_is_compiled_only_once(render_afresh, tmp_path, monkeypatch):
    first = render_afresh(tmp_path)
    monkeypatch.delattr(Environment, "compile")
    assert render_afresh(tmp_path) == first


def test_a_folder_that_cannot_be_written_does_no_harm(render_afresh, tmp_path):
    (tmp_path / "a file").touch()
    assert "A name" in render_afresh(tmp_path / "a file")
