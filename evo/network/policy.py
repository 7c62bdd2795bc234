"""One network with its interface: what a run hands back, and what a champion file holds."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from ..storage import Arrays, Format, Header
from .interface import Interface
from .layout import Layout
from .spaces import Numbers, space_from_json

CHAMPION = Format("champion", version=1, max_bytes=2**29)
_ONLY_GENOME = np.zeros(1, np.int64)


class Policy:
    """Raw observation in, valid action out. It runs on the CPU, wherever it was evolved."""

    def __init__(
        self, genome: NDArray[np.float32], interface: Interface, info: Header | None = None
    ) -> None:
        self.genome, self.interface = genome, interface
        self.info = info or {}  # where it came from and how it scored
        hidden = genome.shape[1] - interface.outputs
        self.layout = Layout(interface.inputs, hidden, interface.outputs)

    @property
    def weights(self) -> NDArray[np.float32]:
        """[inputs + hidden, hidden + outputs]; zero is an absent link."""
        return self.genome[1:]

    @property
    def biases(self) -> NDArray[np.float32]:
        """[hidden + outputs]."""
        return self.genome[0, :]

    @property
    def links(self) -> int:
        return int(np.count_nonzero(self.weights))

    def reset(self) -> None:
        """Call at the start of an episode. A network without memory has nothing to clear."""

    def __call__(self, observation: Any) -> Any:
        """The action for one observation or, between two Box spaces, for each of a batch."""
        seen, actions = self.interface.observations, self.interface.actions
        batch = (
            isinstance(seen, Numbers)
            and isinstance(actions, Numbers)
            and np.ndim(observation) == len(seen.shape) + 1
        )
        observations = observation if batch else [observation]
        rows = np.empty((len(observations), seen.width), np.float32)
        try:
            for one, row in zip(observations, rows, strict=True):
                seen.encode(one, row)
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"the observation does not fit this policy: {error}") from error
        encoded = self.interface.act(self.genome[None], _ONLY_GENOME.repeat(len(rows)), rows)
        if batch:
            return np.array([actions.decode(row) for row in encoded])
        return actions.decode(encoded[0])

    def __repr__(self) -> str:
        return f"<Policy {self.layout} with {self.links} links>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a champion file, which `evo.load` reads."""
        CHAMPION.save(Path(path), *self.stored())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        with CHAMPION.open(path) as stored:
            return cls.from_stored(*stored)

    def stored(self) -> tuple[Header, Arrays]:
        header = {
            "observations": self.interface.observations.to_json(),
            "actions": self.interface.actions.to_json(),
            "info": self.info,
        }
        arrays = {"weights": self.weights, "biases": self.biases}
        return header, arrays | {"scaling": self.interface.scaling}

    @classmethod
    def from_stored(cls, header: Header, arrays: Arrays) -> "Policy":
        genome = np.vstack([arrays["biases"], arrays["weights"]]).astype(np.float32)
        scaling = arrays["scaling"].astype(np.float32)
        observations, actions = (space_from_json(header[k]) for k in ("observations", "actions"))
        # Kernels check no bounds, so the shapes must agree before one sees them.
        layout = Layout.checked(observations.width, genome.shape[1] - actions.width, actions.width)
        if genome.shape != layout.shape or scaling.shape != (2, layout.inputs):
            raise ValueError("the arrays do not fit the spaces")
        return cls(genome, Interface(observations, actions, scaling), dict(header["info"]))
