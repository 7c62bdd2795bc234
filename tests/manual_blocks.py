"""Find the manual's pages and their fenced blocks, for the tests and for experiments/manual.py."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """An example: commands or Python to run, or a file to save."""

    language: str
    code: str
    line: int
    output: slice | None  # where the page's text holds the `text` block that directly follows
    saved_as: str | None = None  # the name that the sentence before it gives, for a table

    @property
    def file(self) -> str | None:
        """The name to save it under, if its first line is `# name.py` or `<!-- name.xml -->`."""
        named = re.match(r"# (\w+\.py)\n|<!-- (\w+\.xml) -->\n", self.code)
        return self.saved_as or (named and (named[1] or named[2]))

    @property
    def commands(self) -> list[str]:
        """The lines of a shell block, with continued lines joined."""
        lines = self.code.replace("\\\n", " ").splitlines()
        return [line for line in lines if line.strip() and not line.startswith("#")]


def examples_in(text: str) -> list[Block]:
    """Return a page's `sh` and `python` blocks and its files, in order."""
    fences, blocks = list(FENCE.finditer(text)), []
    for fence, following in zip(fences, [*fences[1:], None], strict=False):
        is_adjacent = following and not text[fence.end() : following.start()].strip()
        output = slice(*following.span(2)) if is_adjacent and following[1] == "text" else None
        before = text[: fence.start()]
        table = re.findall(r"`(\w+\.csv)`", before)[-1] if fence[1] == "csv" else None
        blocks.append(Block(fence[1], fence[2], 1 + before.count("\n"), output, table))
    return [block for block in blocks if block.file or block.language in ("sh", "python")]


def expected_status(command: str) -> int:
    """Return 0, unless the command ends in a comment such as `# exits with 1`."""
    stated = re.search(r"# exits with (\d+)", command)
    return int(stated[1]) if stated else 0
