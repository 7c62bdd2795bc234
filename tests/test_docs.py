"""The manual's examples run, its links resolve, and it names every setting.

experiments/manual.py runs the longer examples too, and each in a process of its own.
"""

import re
import runpy
import shlex
import sys
from collections import Counter
from pathlib import Path

import pytest
from manual_blocks import FENCE, PAGES, ROOT, examples_in, expected_status
from typer.main import get_command

from evo.checks import checks_of
from evo.cli.commands import app
from evo.run.config.settings import Settings
from evo.search.strategies.catalogue import STRATEGIES

MOST_STEPS = 20_000
NEEDED = {"bodies": "mujoco", "games": "pettingzoo", "joystick": "mujoco", "robots": "mujoco"}


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Run Python in this process, as a script that can import the files saved beside it."""
    monkeypatch.syspath_prepend(tmp_path)

    def run(block):
        script = tmp_path / f"line_{block.line}.py"
        script.write_text(block.code)
        monkeypatch.syspath_prepend(tmp_path)  # this also makes Python notice new files
        runpy.run_path(str(script), run_name="__main__")

    yield run
    for saved in tmp_path.glob("*.py"):
        sys.modules.pop(saved.stem, None)


def with_fewer_steps(command):
    return re.sub(r"(?<=--steps )\d+", lambda steps: str(min(int(steps[0]), MOST_STEPS)), command)


@pytest.mark.parametrize(
    ("page", "with_commands"),
    [
        ("README.md", False),
        ("docs/bodies.md", False),
        ("docs/compiled-classes.md", True),
        ("docs/compiled-env.md", True),
        ("docs/compiler.md", False),
        ("docs/fitness-functions.md", False),
        ("docs/games.md", True),
        ("docs/joystick.md", False),
        ("docs/own-environment.md", True),
        ("docs/own-loop.md", False),
        ("docs/robots.md", False),
        ("docs/search.md", False),
        ("docs/strategies.md", False),
        ("docs/tables.md", False),
        ("docs/tape.md", False),
    ],
)
def test_the_examples_run(page, with_commands, needs, no_workers, evolve, run_script):
    """Each runs as written, except that a command's `--steps` are capped."""
    needs(NEEDED.get(Path(page).stem, "numpy"))
    blocks = examples_in((ROOT / page).read_text())
    assert any(block.language == "python" for block in blocks)
    for block in blocks:
        if block.file:
            Path(block.file).write_text(block.code)
        elif block.language == "python":
            run_script(block)
        elif with_commands:
            for command in block.commands:
                program, *arguments = shlex.split(with_fewer_steps(command), comments=True)
                assert program == "evolve"
                done = evolve(*arguments)
                assert done.status == expected_status(command), done.err


def test_the_first_example_is_the_file_that_the_readme_runs():
    shown = examples_in((ROOT / "docs/own-environment.md").read_text())[0]
    assert (ROOT / "examples" / shown.file).read_text().endswith(shown.code.partition("\n")[2])


def test_every_command_in_the_manual_parses():
    """A command within a sentence may have placeholders, so only its name and its flags count."""
    commands, manual = get_command(app).commands, "".join(page.read_text() for page in PAGES)
    whole = re.findall(r"^evolve (.*)", manual, re.MULTILINE)
    quoted = re.findall(r"`(?:\S+=\S+ )?evolve ([^`]+)`", manual)
    assert whole and quoted
    for name, *arguments in (shlex.split(line, comments=True) for line in whole):
        commands[name].make_context(name, arguments)
    for name, *arguments in map(str.split, quoted):
        flags = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert {word for word in arguments if word.startswith("--")} <= {*flags, "--help"}


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    kinds = [Settings, *(strategy.Options for strategy in STRATEGIES.values())]
    assert [name for kind in kinds for name in checks_of(kind) if f"`{name}`" not in manual] == []


def anchors_of(page):
    """Return the anchors that GitHub gives a page's headings. It numbers those that repeat."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for link in re.findall(r'(?:\]\(|src="|href=")([^)"\s]+)', prose):
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def test_every_relative_link_and_anchor_resolves():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    assert [f"{page.name}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_a_broken_link():
    page = Path("page.md")
    page.write_text(
        "## The `ga` strategy\n```sh\n# comment\n```\n"
        "[a](#the-ga-strategy) [b](page.md#comment) [c](gone.md) [d](https://example.org)\n"
        '<img src="gone.png">'
    )
    assert list(broken_links(page)) == ["page.md#comment", "gone.md", "gone.png"]


def test_only_a_text_block_that_follows_directly_is_an_examples_output():
    text = "```sh\na\n```\n\n```text\nb\n```\n\n```python\nc\n```\nProse.\n```text\nd\n```\n"
    first, second = examples_in(text)
    assert (text[first.output], second.output, second.line) == ("b\n", None, 9)
