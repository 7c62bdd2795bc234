"""An environment as a rollout kernel sees it, with scaling and action decoding folded in."""

import linecache
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .scalar import define, float32, scalar, spelled_out
from .signals import argmax, scaled, squash
from .translate import Translation


class Dynamics:
    """Two scalar functions over tuples of float32, which every device's rollout is built from.

    `sense(state, centres, gains)` gives the network's inputs, and `advance(state, outputs)` gives
    (state, reward, terminated). Actions are `choices`, or else numbers within `bounds`.
    A state with a NaN pays NaN: it would otherwise fail every test for an ending, and thrive.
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
            sound = {" & ".join(f"(state[{i}] == state[{i}])" for i in range(state_size))}
            return state, float32(reward if sound else nan), bool(terminated)"""

        translation = Translation()
        translation.note(sense, advance)
        names = {"observe": translation.value(observe), "step": translation.value(step)}
        names |= {"scaled": scaled, "argmax": argmax, "squash": squash, "inf": float("inf")}
        names["nan"] = float32("nan")
        self.sense = scalar(define(sense, **names))
        self.advance = scalar(define(advance, **names))
        self.fingerprint, self._files = translation.fingerprint, translation.files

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
            files = {Path(file).name: file for file in self._files}
            names = "|".join(map(re.escape, files))
            place = re.search(rf'({names})(?:", line | \(|, line )(\d+)', report)
            if not (type(error).__module__.startswith("numba") and files and place):
                raise
            file, line = files[place[1]], int(place[2])
            raise UsageError(
                f"cannot compile {file}, line {line}: `{linecache.getline(file, line).strip()}`; "
                "use numbers, tuples, math and plain functions there, or the gymnasium evaluator"
            ) from error
