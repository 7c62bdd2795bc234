"""The networks that a run kept besides its champion, such as the elites of an archive."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..arrays import Array
from ..checks import whole
from ..errors import UsageError
from ..network.model import specialised
from ..network.policy import Policy
from ..report.archive import Archive
from ..run.store.champion_file import champion_path
from ..run.store.checkpoint import stored_survivors
from ..run.store.directory import RunDirectory

_CHAMPION_ONLY = "baselines", "cut_at", "score_is"  # `info` keys about the champion's score


@dataclass(frozen=True)
class Kept:
    """A run's champion and survivors, and its archive.csv if that has a row for each survivor."""

    run: Path
    champion: Policy
    genomes: Array  # best first
    table: Archive | None

    @classmethod
    def by(cls, run: Path) -> "Kept":
        champion, directory = Policy.load(champion_path(run)), RunDirectory(run)
        if not directory.checkpoint.is_file():
            raise UsageError(
                f"{run} has a champion but no survivors, which a run keeps in its checkpoint; "
                "give the directory of the run that evolved it"
            )
        genomes = stored_survivors(directory.checkpoint, champion.layout)
        if not len(genomes):
            raise UsageError(f"{run} has kept no survivors yet; resume it first")
        has_table = directory.archive.is_file()
        table = Archive.read(directory.archive, champion.info) if has_table else None
        return cls(run, champion, genomes, table if table and len(table) == len(genomes) else None)

    @property
    def archive(self) -> Archive:
        if not self.table:
            raise UsageError(
                f"{self.run} has no archive.csv that lists its survivors; evolve an archive with "
                "--descriptors or, if this run did so and was killed, resume it"
            )
        return self.table

    def survivor(self, row: int) -> Policy:
        """Return the survivor in a row. Its `info` records the row, and any archive entry."""
        row, champion = whole(0, len(self.genomes) - 1)("survivor", row), self.champion
        which: dict[str, Any] = {"row": row}
        if self.table:
            which["fitness"] = float(self.table.fitness[row])
            which["descriptors"] = self.table.descriptors[row].tolist()
        info = {name: value for name, value in champion.info.items() if name not in _CHAMPION_ONLY}
        info |= {"score": None, "survivor": which}
        genome, layers = self.genomes[row].copy(), champion.layout.layers
        return specialised(
            Policy(genome, champion.interface, info, layers=layers, body=champion.body)
        )


def survivor_stem(survivor: Policy) -> str:
    """Return the default name of a survivor's files, which is never that of the champion's."""
    return f"survivor-{survivor.info['survivor']['row']}"
