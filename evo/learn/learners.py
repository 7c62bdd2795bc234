"""A batch of learners. A learner is an actor, its critic, and the state of their optimisers.

Every array is on the device, and has a leading axis over the learners.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..arrays import Array
from ..kernels.device import Device
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from ..network.spaces import Numbers, arrays_in
from ..search.operators import Initialisation, Operators
from ..storage import Arrays
from .distributions import Distribution
from .hyperparameters import EVOLVED, Hyperparameters
from .symmetry import Mirror, layer_mirror

CRITIC_LAYERS = 64, 64
FIRST_WEIGHTS = Initialisation(link_density=1, initial_weight_scale=1, initial_bias_scale=0)
_HEAD_START = 7  # a trained actor starts this many times `settling_steps` into its schedules
_SMALLEST_DEVIATION = 0.1  # the floor on an input's deviation, which the warm-up scaled to about 1
_FEWEST_PIXELS = 128  # an array with two or more axes and this many entries counts as an image
_PICTURE_WORTH = 16  # a picture weighs as much as this many other inputs
_LEAST_EMPHASIS, _MOST_EMPHASIS = 0.05, 4  # bounds on the input gains from `_emphasis`
_SAMPLED_ROWS = 2048


class Learners:
    """Actors and critics that see standardised inputs. The methods change `state` in place."""

    def __init__(
        self,
        state: Arrays,
        layout: Layout,
        interface: Interface,
        device: Device,
        hyperparameters: Hyperparameters,
    ) -> None:
        self.state, self.layout, self.device = state, layout, device
        self._flag_deviation, self._mirror = hyperparameters.flag_deviation, hyperparameters.mirror
        observed = layout.inputs + hyperparameters.privileged
        self.critic_layout = Layout(observed, sum(CRITIC_LAYERS), 1, layers=CRITIC_LAYERS)
        # Backpropagation through time supports only layered tanh networks. In any other network,
        # the memory outputs are trained as extra continuous actions, with exploration noise.
        heads = interface.actions.heads if layout.layers and not layout.mixed else interface.heads
        self.distribution = Distribution(heads, device)
        self.memory = layout.outputs - self.distribution.outputs
        is_observed = np.arange(layout.inputs) < layout.inputs - self.memory
        self._is_observed, self._emphasis = (
            device.xp.asarray(np.pad(own, (0, hyperparameters.privileged), constant_values=1))
            for own in (is_observed, _emphasis(interface))
        )

    @classmethod
    def new(
        cls,
        actors: Population,
        is_trained: Array,
        interface: Interface,
        hyperparameters: Hyperparameters,
        seed: int,
    ) -> "Learners":
        """Make learners from these actors. An untrained actor's outputs are scaled to near zero."""
        layout, device, count, xp = actors.layout, actors.device, len(actors), actors.device.xp
        new, genes = cls({}, layout, interface, device, hyperparameters), actors.genes.copy()
        explored = new.distribution.outputs
        last = layout.blocks[-1].of(genes)[..., -layout.outputs :]
        last[..., :explored] *= xp.asarray(np.where(is_trained, 1, 0.01), np.float32)[:, None, None]
        critics = Operators(new.critic_layout, device, seed).initialise(count, FIRST_WEIGHTS, 1)
        new.critic_layout.blocks[-1].of(critics.genes)[...] *= 0.01

        factors = np.ones((count, len(EVOLVED)))
        head_start = is_trained * (_HEAD_START * hyperparameters.settling_steps)
        noise = hyperparameters.at(head_start, factors).max_std
        log_std = xp.asarray(np.log(noise)[:, None], np.float32) * new.distribution.is_number
        trained = {"actor": genes, "critic": critics.genes, "log_std": log_std}
        for name in "actor", "critic":
            if mirror := new.mirror_of(name):
                trained[name] = mirror.tied(trained[name])
        new.state = trained | {
            f"{name}_moments": xp.zeros((count, 2, array[0].size), np.float32)
            for name, array in trained.items()
        }
        new.state |= {
            "average": np.zeros_like(genes),  # the actor, averaged over a generation's iterations
            "fisher": xp.zeros((count, layout.genes), np.float32),  # Fisher diagonal, for pruning
            # The mean, and the mean square.
            "input_moments": xp.zeros((count, 2, new.critic_layout.inputs), np.float64),
            "return_scale": xp.zeros((count, 2), np.float64),  # mean, deviation
            "advantage_scale": xp.zeros(count, np.float64),
            "noise_scale": xp.ones(count, np.float32),
            "rate": xp.ones(count, np.float32) / 3,  # the learning rate, over highest_rate
            "factors": xp.asarray(factors),
            "head_start": xp.asarray(head_start),
            "counts": xp.zeros((count, 2), np.int64),  # of steps, and of updates
        }
        return new

    def mirror_of(self, name: str) -> Mirror | None:
        """Return how the genes of "actor", "critic" or "log_std" are tied, if they are."""
        if not self._mirror:
            return None
        inputs, outputs = self._mirror
        if name == "log_std":
            mirror = Mirror(np.abs(outputs) - 1, np.ones(len(outputs), np.float32))
        elif name == "critic":
            mirror = layer_mirror(self.critic_layout, inputs, (1,))
        else:
            mirror = layer_mirror(self.layout, inputs, outputs)
        return Mirror(*map(self.device.xp.asarray, mirror))

    @contextmanager
    def narrowed(self, inputs: Array | None = None) -> Iterator["Learners"]:
        """Yield a copy without the hidden nodes that no actor uses, which trains faster.

        The copy also lacks the inputs that the mask `inputs` leaves out. What it learns is written
        back at the end.
        """
        layout, xp, narrow = self.layout, self.device.xp, copy.copy(self)
        if not layout.layers:
            yield self
            return
        is_kept = np.ones(layout.inputs, bool) if inputs is None else inputs
        links = (block.of(self.state["actor"])[:, 1:] for block in layout.blocks[1:])
        is_used = np.concatenate([(each != 0).any(axis=(0, 2)) for each in links])
        is_used = self.device.to_host(is_used)
        if self._mirror:  # nodes are kept in mirrored pairs, and each layer keeps a pair
            is_used = np.repeat(is_used.reshape(-1, 2).any(axis=1), 2)
            for first, width in zip(np.cumsum([0, *layout.layers]), layout.layers, strict=False):
                is_used[first : first + 2] |= not is_used[first : first + width].any()
        narrow.layout, actor = layout.narrowed(np.append(is_kept, is_used))
        places = dict.fromkeys(["actor", "actor_moments", "average", "fisher"], xp.asarray(actor))
        if inputs is not None:
            is_kept = np.append(is_kept, np.ones(self.critic_layout.hidden, bool))
            narrow.critic_layout, critic = self.critic_layout.narrowed(is_kept)
            places |= dict.fromkeys(["critic", "critic_moments"], xp.asarray(critic))
        narrow.state = self.state | {
            n: np.take(self.state[n], own, axis=-1) for n, own in places.items()
        }
        yield narrow
        for name, own in places.items():
            self.state[name][..., own] = narrow.state.pop(name)
        self.state.update(narrow.state)

    def networks(self, is_new: bool = False) -> Population:
        """Return the actors, with the standardising of their inputs folded into their weights."""
        genes = self.state["actor"].copy()
        if not is_new:
            self.layout.fold_scaling(genes, *(s[:, : self.layout.inputs] for s in self.scaling()))
        return Population(self.layout, genes, self.device)

    def scaling(self) -> tuple[Array, Array]:
        """Return the centres and gains that standardise the inputs, as [learner, input]."""
        mean, square = self.state["input_moments"][:, 0], self.state["input_moments"][:, 1]
        centres = mean * self._is_observed * self.layout.biased
        least = np.where(mean == square, self._flag_deviation**2, _SMALLEST_DEVIATION**2)
        deviations = np.sqrt(np.maximum(square - centres**2, least))
        gains = np.where(self._is_observed, self._emphasis / deviations, 1)
        return centres.astype(np.float32), gains.astype(np.float32)

    def change_flag_deviation(self, deviation: float) -> None:
        """Change the floor on binary inputs' deviation, and rescale weights to keep the outputs."""
        before, self._flag_deviation = self.scaling()[1], deviation
        ratios = before / self.scaling()[1]
        for name, layout in ("actor", self.layout), ("critic", self.critic_layout):
            self.state[name] = self.state[name].copy()
            own = ratios[:, : layout.inputs]
            layout.fold_scaling(self.state[name], 0 * own, own)

    def moments_of(self, inputs: Array) -> Array:
        """Return moments[learner, (mean, mean square), input] of inputs[learner, input, row]."""
        sample = inputs[..., :: 1 + inputs.shape[2] // _SAMPLED_ROWS | 1].astype(np.float64)
        return np.stack([sample.mean(axis=2), (sample * sample).mean(axis=2)], axis=1)

    def calibrate(self, inputs: Array, outputs: Array) -> None:
        """Measure the scales of the first batch's inputs and outputs, both [learner, feature, row].

        A trained actor's weights are adjusted to cancel the new input scaling, so that it acts as
        before. The action noise is scaled to the outputs, which are large in an evolved actor.
        """
        state, layout = self.state, self.layout
        state["input_moments"] = self.moments_of(inputs)
        (centres, gains), is_trained = self.scaling(), state["head_start"][:, None] > 0
        inverse = np.where(is_trained, -centres * gains, 0), np.where(is_trained, 1 / gains, 1)
        own = (each[:, : layout.inputs].astype(np.float32) for each in inverse)
        layout.fold_scaling(state["actor"], *own)
        state["noise_scale"] = self.distribution.output_scale(outputs.swapaxes(1, 2))
        state["log_std"] += np.log(state["noise_scale"])[:, None]


def _emphasis(interface: Interface) -> Array:
    """Return a gain for each input, so that many pixels cannot drown a few other numbers.

    Pixels are correlated, so one Adam step on all their weights changes the output far more than
    a step on the weights of a single other input.
    """
    parts = list(arrays_in(interface.observations))
    kinds = [
        isinstance(p, Numbers) and len(p.shape) > 1 and p.width >= _FEWEST_PIXELS for p in parts
    ]
    is_pixel = np.repeat([*kinds, False], [part.width for part in parts] + [interface.memory])
    pixels, observed = int(is_pixel.sum()), interface.observations.width
    masks = interface.actions.width * interface.observed_mask  # an action mask is not counted
    if not observed / 2 < pixels < observed - masks:
        return np.ones(interface.inputs)
    of_numbers = min(np.sqrt(observed / (observed - pixels)), _MOST_EMPHASIS)
    return np.where(
        is_pixel, np.clip(of_numbers * _PICTURE_WORTH / pixels, _LEAST_EMPHASIS, 1), of_numbers
    )
