"""One network with its interface: what a run hands back, and what a champion file holds."""

import operator
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import UsageError
from ..kernels.activations import ACTIVATION_NAMES
from ..migrations.pickles import upgraded, versioned
from ..storage import Arrays, Format, Header, shaped
from .body import Body
from .interface import MASK_KEY, NOTHING_MASKED, Interface
from .layout import Layout
from .spaces import Numbers, space_from_json
from .unlike import as_joint, has_unlike_players, how_to_name_player, player_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHAMPION = Format("champion", version=10, max_bytes=2**29)
CHAMPION_FILE = "champion.safetensors"  # in a run directory


class Policy:
    """One network, from raw observations to valid actions. It runs on the CPU.

    A run's result and `evo.load` give one.

    Args:
        genome, interface: Its biases and weights; and its spaces and observation scaling.
        info: Where it came from, and how it scored.
        layers: The widths of its hidden layers, if it has layers.
        body: The robot that was evolved with it, if any: its `xml`, and the factors of its `parts`.
    """

    body: Body | None = None
    _artist: ClassVar[Callable[["Policy"], "Figure"] | None] = None  # evo.api attaches it

    def __init__(
        self,
        genome: NDArray[np.float32],
        interface: Interface,
        info: Header | None = None,
        *,
        layers: Sequence[int] = (),
        body: Body | None = None,
    ) -> None:
        self.genome, self.interface = genome, interface
        self.info, self.body = info or {}, body
        self.layout = Layout.of(genome, interface.inputs, interface.outputs, layers)
        self._memory: Array | None = None  # [row, memory unit]

    @property
    def weights(self) -> NDArray[np.float32]:
        """The weights, as [inputs + hidden, hidden + outputs]. Zero is an absent link."""
        return self._triangle()[self.layout.weight_rows]

    @property
    def biases(self) -> NDArray[np.float32]:
        """The biases, as [hidden + outputs]."""
        return self._triangle()[0, :]

    @property
    def activations(self) -> list[str]:
        """The name of each hidden node's activation."""
        layout = self.layout
        kinds = layout.kinds(self.genome[None])[0] if layout.mixed else [0] * layout.hidden
        return [ACTIVATION_NAMES[int(kind)] for kind in kinds]

    @property
    def links(self) -> int:
        """The number of weights that are not zero."""
        blocks = (block.of(self.genome[None]) for block in self.layout.blocks)
        return sum(int(np.count_nonzero(block[:, 1:])) for block in blocks)

    def reset(self) -> None:
        """Clear the memory, if there is any. Call this at the start of each episode."""
        self._memory = None

    def __call__(self, observation: Any, action_mask: Any = None, *, player: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: One observation, or a batch if both spaces are Boxes. Each row of a batch
                has a memory of its own.
            action_mask: The environment's `info["action_mask"]` or `action_masks()`, if it has
                one. A mask within the observation is obeyed without this. A batch needs one mask
                for each row.
            player: In a PettingZoo game, the name of the player who is to move, or its index in
                `possible_agents`. It is needed only if the players' spaces differ.
        Returns: An action in the action space, or a batch of them.
        Raises: UsageError if the observation or the mask does not fit its space.
        """
        if player is not None and has_unlike_players(self.interface):
            number = player_number(player, self.info.get("players", ()))
            return self(*as_joint(self.interface, number, observation, action_mask))[number]
        seen, actions = self.interface.observations, self.interface.actions
        offsets, masked = self.interface.offsets, NOTHING_MASKED
        try:
            if type(seen) is Numbers and isinstance(actions, Numbers):
                observation = np.asarray(observation, np.float32 if offsets is None else np.float64)
                if observation.ndim and observation.shape[1:] == seen.shape:
                    rows = observation.reshape(-1, seen.width) - (0 if offsets is None else offsets)
                    if action_mask is not None:
                        masked = self.interface.masked(action_mask, len(rows))
                    rows = np.ascontiguousarray(rows, np.float32)
                    return actions.decode(self._act(rows, masked))
            rows = np.empty((1, seen.width), np.float32)
            self.interface.encode(observation, rows[0])
            if action_mask is None and self.interface.observed_mask:
                action_mask = observation[MASK_KEY]
            if action_mask is not None:
                masked = self.interface.masked([action_mask], 1)
        except (ValueError, TypeError, KeyError) as error:
            problem = f"this policy cannot take what it was given: {error}"
            if has_unlike_players(self.interface):
                problem += f"; {how_to_name_player(self.info.get('players', ()))}"
            raise UsageError(problem) from error
        return actions.decode(self._act(rows, masked)[0])

    def _act(self, rows: Array, masked: Array = NOTHING_MASKED) -> Array:
        interface, genomes = self.interface, np.zeros(len(rows), np.int64)
        genes = interface.folded(self.layout, self.genome[None])
        if not interface.memory:
            return interface.act(self.layout, genes, genomes, rows, masked)
        if self._memory is None:
            self._memory = np.zeros((len(rows), interface.memory), np.float32)
        if len(rows) != len(self._memory):
            raise UsageError(
                f"this policy remembers {len(self._memory)} rows, not {len(rows)}; "
                "call reset() first"
            )
        acted = interface.act(self.layout, genes, genomes, np.hstack([rows, self._memory]), masked)
        actions, self._memory = np.split(acted, [-interface.memory], axis=1)
        return actions

    def _triangle(self) -> NDArray[np.float32]:
        return cast(NDArray[np.float32], self.layout.expanded(self.genome[None])[0])

    def _plain(self) -> "Policy":
        """Return an equivalent policy without layers, and with the output scaling folded in."""
        genes = self.layout.expanded(self.interface.folded(self.layout, self.genome[None]))
        return Policy(genes[0], self.interface.replaced(output_scaling=None))

    def draw(self) -> "Figure":
        """Draw the network as a Matplotlib figure, without the parts that affect no output."""
        if not Policy._artist:
            raise UsageError("this process has not loaded evo's pictures; import evo.api first")
        return Policy._artist(self)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the drawing function too, so that unpickling imports and attaches it."""
        return versioned("policy", vars(self) | {"_artist": Policy._artist})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded("policy", state))

    def __repr__(self) -> str:
        return f"<Policy {self.layout} with {self.links} links>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a champion file at `path`, for `evo.load`. Raises EvoError if that fails."""
        CHAMPION.save(Path(path), *self._stored())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        """Read the champion file at `path`. Raises EvoError if it is missing or damaged."""
        with CHAMPION.open(path) as stored:
            return cls._from_stored(*stored)

    def _stored(self) -> tuple[Header, Arrays]:
        header = self.interface.spaces_json() | {
            "memory": self.interface.memory,
            "control_period": self.interface.control_period,
            "layers": self.layout.layers,
            "activations": self.activations if self.layout.mixed else None,
            "info": self.info,
            "body": self.body and self.body.stored(),
        }
        arrays = {"biases": self.biases}
        for name, block in zip(_weight_names(self.layout), self.layout.blocks, strict=True):
            arrays[name] = block.of(self.genome[None])[0, 1:]
        return header, arrays | self.interface.arrays()

    @classmethod
    def _from_stored(cls, header: Header, arrays: Arrays) -> "Policy":
        observations, actions = (space_from_json(header[k]) for k in ("observations", "actions"))
        memory = operator.index(header["memory"])
        inputs, outputs = observations.width + memory, actions.width + memory
        biases, layers = arrays["biases"], tuple(map(operator.index, header["layers"]))
        is_mixed = header["activations"] is not None
        layout = Layout(inputs, len(biases) - outputs, outputs, is_mixed, layers=layers)
        if min(layout.hidden, memory) < 0 or (layers and sum(layers) != layout.hidden):
            raise ValueError("the biases do not fit the nodes")
        parts = []
        for name, block in zip(_weight_names(layout), layout.blocks, strict=True):
            own = biases[block.first_target - inputs :][: block.targets]
            parts += [own, shaped(arrays[name], (block.sources, block.targets)).ravel()]
        if layout.mixed:
            kinds = [*map(ACTIVATION_NAMES.index, header["activations"]), *[0] * outputs]
            parts.append(np.array(kinds, np.float32))
        genome = shaped(np.concatenate(parts).reshape(layout.shape), layout.shape)
        interface = Interface(observations, actions, None, memory).with_arrays(arrays)
        if (period := header["control_period"]) is not None:
            if not 0 < period < np.inf:
                raise ValueError("the control period is not a positive number")
            interface = interface.replaced(control_period=float(period))
        body = Body.restored(header["body"]) if header["body"] else None
        return cls(genome, interface, dict(header["info"]), layers=layers, body=body)


def _weight_names(layout: Layout) -> list[str]:
    """Return the names under which a champion file keeps each block's weights."""
    return [f"weights/{n}" for n in range(len(layout.blocks))] if layout.layers else ["weights"]
