"""Compare the packages in use here with those of a cluster."""

from collections import defaultdict
from collections.abc import Iterable

from distributed.versions import get_versions

from ....errors import EvoError
from ...task import Listener
from .bundle import imported_distributions
from .connection import Connection

_OURS = "evo-nets"
_ESSENTIAL = _OURS, "numba", "gymnasium"


class VersionCheck:
    """Compares package versions with Dask's own function, which runs even where evo is missing."""

    def __init__(self, connection: Connection, listener: Listener) -> None:
        self._connection, self._listener = connection, listener
        self._names = sorted({*_ESSENTIAL, *imported_distributions()})
        self._here = get_versions(self._names)["packages"]
        self._seen: set[str] = set()

    def of_scheduler(self) -> None:
        client = self._connection.client
        there = self._connection.ask(lambda: client.run_on_scheduler(get_versions, [_OURS]))
        self._require_ours(there["packages"], f"the scheduler {self._connection.address}")

    def of_new_workers(self, addresses: Iterable[str]) -> None:
        client, new = self._connection.client, sorted(set(addresses) - self._seen)
        if not new:
            return
        self._seen.update(new)
        answers = self._connection.ask(
            lambda: client.run(get_versions, self._names, workers=new, on_error="ignore")
        )
        differing = defaultdict(list)
        for address, answer in answers.items():
            self._require_ours(answer["packages"], f"the worker {address}")
            for name, version in answer["packages"].items():
                # A missing package may be needed only here. If not, its import will fail there.
                if version and self._here.get(name) not in (None, version):
                    differing[name, version].append(address)
        for (name, version), (first, *others) in differing.items():
            self._listener.note(
                f"warning: {name} is {self._here[name]} here, but {version} on the worker {first}"
                f"{f' and {len(others)} more' * bool(others)}, so results may differ; install the "
                "same version everywhere"
            )

    def _require_ours(self, versions: dict[str, str | None], where: str) -> None:
        if lacking := [n for n in _ESSENTIAL if self._here[n] and not versions.get(n, True)]:
            raise EvoError(f"{where} lacks {' and '.join(lacking)}; install the same there as here")
