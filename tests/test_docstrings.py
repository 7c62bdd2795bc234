"""The first line of each docstring in the source stands alone."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A line that opens so only continues a name, or points at something that it does not say.
DANGLING = re.compile(
    r"(It|Its|They|Their|Them|Of|As|Those|These|That|This|To|For|In|With|Without|From|By|If|So|And"
    r"|But|Or|Not|Nor|Also|Which|Where|When|Since|Because|Until|After|Before|Like|Such)\b|`"
)
DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef


def test_no_docstring_opens_without_a_subject():
    openings = [
        (str(path.relative_to(ROOT)), text.partition("\n")[0])
        for folder in ("evo", "envs", "examples", "experiments")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, DOCUMENTED) and (text := ast.get_docstring(node))
    ]
    assert len(openings) > 1000
    assert [(path, line) for path, line in openings if DANGLING.match(line)] == []
