"""Run every `sh` and `python` block of the README and docs/ as written, and report what fails.

python experiments/manual.py                          # every page
python experiments/manual.py docs/robots.md --write   # one page, and paste its real output into it

Each page runs in a scratch folder of its own. A block whose first line names a file is saved there.
A command must exit with 0, unless it ends in a comment such as `# exits with 1`.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from manual_blocks import PAGES, ROOT, Block, examples_in, expected_status

# Why a whole block cannot be run here, and the pattern that shows it.
SKIPPED_BLOCKS = {
    "needs a GPU": r"\[cuda\d+\]|--device[ =]cuda|device=.cuda|gpu-check",
    "needs TensorBoard": r"tensorboardX",
    "needs a remote scheduler": r"--scheduler|dask (scheduler|worker)|dask_jobqueue",
}
# The same for one command of a block.
SKIPPED_COMMANDS = {
    "installs or downloads": r"\b(pip|apt|apt-get) install\b|^git clone\b",
    "runs make": r"^make\b",
    "opens a window": r"\bevolve play (?!.*--out)|--window",
}
# What the manual tells its reader to bring. `--files` gives a folder that holds these.
OUTSIDE_FILES = ("mujoco_menagerie",)
PROGRESS = re.compile(r"(starting|generation [\d,]+)(  |$)|.*\(compiling kernels")


@dataclass
class Reader:
    """Follows one page, in a scratch folder that looks like the root of the repository."""

    page: Path
    folder: Path
    seconds: float | None
    skipped: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    unmade: list[str] = field(default_factory=list)  # the `--out` of each skipped command

    def prepare(self, files: Path | None) -> None:
        for name in ("examples", "envs", "docs"):  # copies, since an example may write there
            shutil.copytree(ROOT / name, self.folder / name)
        for path in (ROOT / "experiments", ROOT / "tests", *(files.iterdir() if files else ())):
            (self.folder / path.name).symlink_to(path.absolute())
        (self.folder / "bin").mkdir()
        for name, arguments in ("python", ""), ("evolve", "-m evo"):
            program = self.folder / "bin" / name
            program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
            program.chmod(0o755)

    def follow(self, block: Block) -> str | None:
        """Save or run a block, and return its output if it ran without a failure."""
        if block.file:
            (self.folder / block.file).write_text(block.code)
            return None
        where = f"{self.page.relative_to(ROOT)}:{block.line}"
        commands = self._runnable(block, where)
        if not commands:
            return None
        began, output = time.perf_counter(), ""
        for command in commands:
            status, printed = self._run(command)
            output += printed
            if has_failed := status != expected_status(command):
                self.failed.append(f"{where}  {command}")
                break
        seconds = time.perf_counter() - began
        print(f"{where:36} {seconds:7.1f} s  exit {status}{'  FAILED' * has_failed}", flush=True)
        if has_failed:
            print(output, flush=True)
        return None if has_failed else output

    def _runnable(self, block: Block, where: str) -> list[str]:
        """Return the commands that run a block, and note any that must be skipped."""
        if block.language == "python":
            if reason := _first_match(SKIPPED_BLOCKS, block.code) or self._lack(block.code):
                self.skipped.append(f"{where}  {reason}")
                return []
            (self.folder / f"line_{block.line}.py").write_text(self._capped(block.code))
            return [f"python line_{block.line}.py"]
        commands, of_block = [], _first_match(SKIPPED_BLOCKS, block.code)
        for command in block.commands:
            code = command.partition(" #")[0].strip()
            if reason := of_block or _first_match(SKIPPED_COMMANDS, code) or self._lack(code):
                self.skipped.append(f"{where}  {reason}: {code}")
                self.unmade += re.findall(r"--out[ =](\S+)", code)
            else:
                commands.append(self._capped(command))
        return commands

    def _lack(self, code: str) -> str | None:
        """Name an outside file, or a skipped command's result, that the code needs."""
        words = re.sub(r"--out[ =]\S+", "", code)
        for name in (*OUTSIDE_FILES, *self.unmade):
            is_used = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", words)
            if is_used and not (self.folder / name).exists():
                return f"needs {name}"
        return None

    def _capped(self, code: str) -> str:
        def cap(limit: re.Match[str]) -> str:
            return f"{limit[1]}{min(float(limit[2]), self.seconds):g}"

        return (
            re.sub(r"(--time-limit[ =]|time_limit=)([\d.]+)", cap, code) if self.seconds else code
        )

    def _run(self, command: str) -> tuple[int, str]:
        """Return a command's exit status, and what it printed apart from its progress."""
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        printed = done.stdout
        for folder in self.folder, sysconfig.get_path("purelib"), ROOT:  # this machine's own paths
            printed = printed.replace(f"{folder}{os.sep}", "")
        lines = printed.splitlines()
        kept = (f"{line.rstrip()}\n" for line in lines if not PROGRESS.match(line))
        return done.returncode, "".join(kept)


def _first_match(patterns: dict[str, str], code: str) -> str | None:
    return next((reason for reason, pattern in patterns.items() if re.search(pattern, code)), None)


def read(page: Path, args: argparse.Namespace) -> Reader:
    """Run a page's blocks in order and, with `--write`, replace the outputs that it shows."""
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        reader = Reader(page, Path(folder).resolve(), args.seconds)
        reader.prepare(args.files)
        outputs = [(block.output, reader.follow(block)) for block in examples_in(text)]
    if args.write and page.read_text() != text:
        reader.failed.append(f"{page.name} was edited while it ran, so it was not written")
    elif args.write:
        for place, output in reversed(outputs):
            if place and output is not None:
                text = text[: place.start] + output + text[place.stop :]
        page.write_text(text)
    return reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="default: all")
    parser.add_argument("--seconds", type=float, help="cap each time limit, for a quick pass")
    parser.add_argument("--files", type=Path, help=f"a folder with {', '.join(OUTSIDE_FILES)}")
    parser.add_argument(
        "--write", action="store_true", help="put each output in the text block that follows it"
    )
    args = parser.parse_args()
    if args.write and args.seconds:
        parser.error("--write would show outputs that the commands do not give; omit --seconds")
    readers = [read(page.absolute(), args) for page in args.pages]
    skipped = [line for reader in readers for line in reader.skipped]
    failed = [line for reader in readers for line in reader.failed]
    print(f"\n{len(skipped)} skipped", *skipped, f"\n{len(failed)} failed", *failed, sep="\n")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
