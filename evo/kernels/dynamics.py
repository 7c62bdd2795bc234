"""An environment as a rollout kernel sees it, with scaling and action decoding folded in."""

from collections.abc import Callable, Sequence
from typing import Any

from .scalar import define, scalar, spelled_out
from .signals import argmax, scaled, squash
from .translate import Translation


class Dynamics:
    """Two scalar functions over tuples of float32, which every device's rollout is built from.

    `sense(state, centres, gains)` gives the network's inputs, and `advance(state, outputs)` gives
    (state, reward, terminated). Actions are `choices`, or else numbers within `bounds`.
    """

    def __init__(
        self,
        observe: Callable[..., Any] | None,
        step: Callable[..., Any],
        *,
        state_size: int,
        inputs: int,
        choices: range | None,
        bounds: Sequence[tuple[float, float]],
    ) -> None:
        self.state_size, self.inputs = state_size, inputs
        self.outputs = len(choices or bounds)
        if choices:
            action = f"{choices.start} + argmax(outputs, 0, {len(choices)})"
        else:
            action = "".join(
                f"squash(outputs[{i}], float32({low}), float32({high})), "
                for i, (low, high) in enumerate(bounds)
            )
        sense = f"""def sense(state, centres, gains):
            seen = {"observe(state)" if observe else "state"}
            return {spelled_out("scaled(seen[{i}], centres[{i}], gains[{i}])", inputs)}"""
        advance = f"""def advance(state, outputs):
            state, reward, terminated = step(state, ({action}))
            state = {spelled_out("float32(state[{i}])", state_size)}
            return state, float32(reward), bool(terminated)"""

        translation = Translation()
        translation.note(sense, advance)
        names = {"observe": translation.value(observe), "step": translation.value(step)}
        names |= {"scaled": scaled, "argmax": argmax, "squash": squash, "inf": float("inf")}
        self.sense = scalar(define(sense, **names))
        self.advance = scalar(define(advance, **names))
        self.fingerprint, self.files = translation.fingerprint, translation.files
