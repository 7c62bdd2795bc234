"""The examples in the manual run as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EVOLVE
from typer.main import get_command

from evo.checks import checks_of
from evo.cli.commands import app
from evo.run.config.settings import Settings
from evo.search.strategies.catalogue import STRATEGIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "languages"),
    [
        ("README.md", "python"),
        ("docs/own-loop.md", "python"),
        ("docs/robots.md", "python"),
        ("docs/joystick.md", "python"),
        ("docs/bodies.md", "python"),
        ("docs/search.md", "python"),
        ("docs/strategies.md", "python"),
        ("docs/tape.md", "python"),
        ("docs/tables.md", "python"),
        ("docs/own-environment.md", "python|sh"),
        ("docs/games.md", "python|sh"),
        ("docs/compiler.md", "python"),
    ],
)
def test_the_examples_run(page, languages, needs):
    needs("mujoco" if re.search("robots|joystick|bodies", page) else "numpy")
    assert blocks(page, languages)
    for language, code in blocks(page, languages):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code)
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        else:
            subprocess.run([*EVOLVE, *shlex.split(code)[1:]], check=True)


def test_every_command_in_the_manual_parses():
    """One within a sentence may have placeholders, so only its name and its flags count."""
    commands, manual = get_command(app).commands, "".join(page.read_text() for page in PAGES)
    whole = re.findall(r"^evolve (.*)", manual, re.MULTILINE)
    quoted = re.findall(r"`(?:\S+=\S+ )?evolve ([^`]+)`", manual)
    assert whole and quoted
    for name, *arguments in (shlex.split(line, comments=True) for line in whole):
        commands[name].make_context(name, arguments)
    for name, *arguments in map(str.split, quoted):
        flags = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert {word for word in arguments if word.startswith("--")} <= flags


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    kinds = [Settings, *(strategy.Options for strategy in STRATEGIES.values())]
    assert [name for kind in kinds for name in checks_of(kind) if f"`{name}`" not in manual] == []
