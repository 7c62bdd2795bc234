"""One network with its interface: what a run hands back, and what a champion file holds."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from ..kernels.scalar import Array
from ..storage import Arrays, Format, Header, shaped
from .interface import NOTHING_MASKED, Interface
from .layout import Layout
from .spaces import Numbers, space_from_json

CHAMPION = Format("champion", version=1, max_bytes=2**29)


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

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        """The action for one observation or, between two Box spaces, for each of a batch.

        Where the environment gives `info["action_mask"]`, pass it on.
        """
        seen, actions = self.interface.observations, self.interface.actions
        try:
            if isinstance(seen, Numbers) and isinstance(actions, Numbers):
                observation = np.asarray(observation, np.float32)
                if observation.ndim and observation.shape[1:] == seen.shape:
                    return actions.decode(self._act(observation.reshape(-1, seen.width).copy()))
            rows = np.empty((1, seen.width), np.float32)
            seen.encode(observation, rows[0])
            masked = NOTHING_MASKED if action_mask is None else actions.forbidden(action_mask)[None]
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"this policy cannot take what it was given: {error}") from error
        return actions.decode(self._act(rows, masked)[0])

    def _act(self, rows: Array, masked: Array = NOTHING_MASKED) -> Array:
        return self.interface.act(self.genome[None], np.zeros(len(rows), np.int64), rows, masked)

    def __repr__(self) -> str:
        return f"<Policy {self.layout} with {self.links} links>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a champion file, which `evo.load` reads."""
        CHAMPION.save(Path(path), *self._stored())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        with CHAMPION.open(path) as stored:
            return cls._from_stored(*stored)

    def _stored(self) -> tuple[Header, Arrays]:
        header = self.interface.spaces_json() | {"info": self.info}
        arrays = {"weights": self.weights, "biases": self.biases}
        return header, arrays | {"scaling": self.interface.scaling}

    @classmethod
    def _from_stored(cls, header: Header, arrays: Arrays) -> "Policy":
        observations, actions = (space_from_json(header[k]) for k in ("observations", "actions"))
        layout = Layout(observations.width, len(arrays["biases"]) - actions.width, actions.width)
        if layout.hidden < 0:
            raise ValueError("fewer biases than outputs")
        genome = shaped(np.vstack([arrays["biases"], arrays["weights"]]), layout.shape)
        scaling = shaped(arrays["scaling"], (2, layout.inputs))
        return cls(genome, Interface(observations, actions, scaling), dict(header["info"]))
