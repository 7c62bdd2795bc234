"""What `help()` and an editor show of the public names."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import evo
from evo.checks import checks_of
from evo.run.config.settings import Settings, foreign_settings

PUBLIC = {f"evo.{n}": getattr(evo, n) for n in [*evo.__all__, "Classifier", "Regressor"]}
PUBLIC |= {f"evo.tape.{name}": getattr(evo.tape, name) for name in evo.tape.__all__}


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"evo.tape"}))
def test_a_docstring_names_every_argument(name):
    member = PUBLIC[name]
    is_error = isinstance(member, type) and issubclass(member, Exception)
    arguments = () if is_error else inspect.signature(member).parameters
    assert member.__doc__
    shown = member.__doc__ + (member.__init__.__doc__ or "" if isinstance(member, type) else "")
    assert set(arguments) <= set(re.findall(r"\w+", shown))


def test_every_setting_of_an_environment_is_a_keyword_of_evolve():
    settings = checks_of(Settings).keys() - foreign_settings(is_table=False)
    others = {"out", "config", "progress", "callback", "options"}
    assert inspect.signature(evo.evolve).parameters.keys() == settings | others


def test_experiments_import_nothing_private():
    imported = set()
    for path in (Path(__file__).parents[2] / "experiments").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {home + alias.name for alias in node.names}
    assert "evo" in imported
    assert {name for name in imported if name.startswith("evo.")} <= PUBLIC.keys()
