"""An environment as a rollout kernel sees it, with scaling and action decoding folded in."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .maths import tanh
from .scalar import define, float32, listed, scalar, spelled_out
from .signals import argmax, scaled, squash
from .translate import Translation, quoted_line


class Dynamics:
    """Scalar functions over tuples of float32, which every device's rollout is built from.

    `sense(state, centres, gains)` gives the network's inputs, and `advance(state, outputs)` gives
    (state, reward, terminated). Actions are `choices`, or else numbers within `bounds`.
    A state with a NaN pays NaN: it would otherwise fail every test for an ending, and score well.
    `describe(state)` gives the numbers at `places` of the function given, or else of the
    observation. `memory` further outputs become further inputs, by way of
    the end of the state.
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
        memory: int = 0,
        describe: Callable[..., Any] | None = None,
        places: Sequence[int] = (),
    ) -> None:
        self.state_size, self.inputs = state_size + memory, inputs + memory
        self.outputs, self.described = len(choices or bounds) + memory, len(places)
        if choices:
            action = f"{choices.start} + argmax(outputs, 0, {len(choices)})"
        else:
            action = "".join(
                f"squash(outputs[{i}], float32({low}), float32({high})), "
                for i, (low, high) in enumerate(bounds)
            )
        own = spelled_out("state[{i}]", state_size) if memory else "state"
        seen = f"observe({own})" if observe else own
        recalled = listed("state[{i}]", range(state_size, self.state_size))
        kept = listed("tanh(outputs[{i}])", range(self.outputs - memory, self.outputs))
        scaled_inputs = listed("scaled(seen[{i}], centres[{i}], gains[{i}])", range(inputs))
        sense = f"""def sense(state, centres, gains):
            seen = {seen}
            return ({scaled_inputs}{recalled})"""
        advance = f"""def advance(state, outputs):
            after, reward, terminated = step({own}, ({action}))
            after = ({listed("float32(after[{i}])", range(state_size))}{kept})
            has_no_nan = {" & ".join(f"(after[{i}] == after[{i}])" for i in range(state_size))}
            return after, float32(reward if has_no_nan else nan), bool(terminated)"""
        ending = f"""def ending(state):
            seen = {f"describe({own})" if describe else seen}
            return ({listed("float32(seen[{i}])", places or [0])})"""

        translation = Translation()
        translation.note(sense, advance, ending, len(places))
        given = {"observe": observe, "step": step, "describe": describe}
        names = {name: translation.value(function) for name, function in given.items()}
        names |= {"scaled": scaled, "argmax": argmax, "squash": squash, "tanh": tanh}
        names |= {"inf": float("inf"), "nan": float32("nan")}
        self.sense, self.advance, self.describe = (
            scalar(define(source, **names)) for source in (sense, advance, ending)
        )
        self.fingerprint, self.files = translation.fingerprint, translation.files

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dynamics) and other.fingerprint == self.fingerprint

    @contextmanager
    def explaining_compiler_errors(self) -> Iterator[None]:
        """Numba's report runs to pages. The innermost place in the user's files comes first."""
        try:
            yield
        except Exception as error:
            report = re.sub(r"\x1b\[\d+m", "", str(error))
            files = {Path(file).name: file for file in self.files}
            names = "|".join(map(re.escape, files))
            place = re.search(rf'({names})(?:", line | \(|, line )(\d+)', report)
            if not (type(error).__module__.startswith("numba") and files and place):
                raise
            raise UsageError(
                f"cannot compile {quoted_line(files[place[1]], int(place[2]))}; "
                "use numbers, tuples, math and plain functions there, or the gymnasium evaluator"
            ) from error
