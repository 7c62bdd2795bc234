"""Upgrades of the public objects that users pickle.

A pickle's state holds its version. One without a version is from release 0.1.0, and counts as 1.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from ..errors import EvoError
from . import champion, search

State = dict[str, Any]
_VERSION = "_pickle_version"


def _policy_to_version_2(state: State) -> None:
    state.pop("_encoding", None)  # a model's cache, which is made again from `info`
    if "info" in state:  # a genome of evo.neat has none until it is used as a policy
        champion.info_to_version_6(state["info"])
        champion.info_to_version_7(state["info"])


def _search_to_version_2(state: State) -> None:
    # This package may not import the layers above it, so look the class up by name, as pickle does.
    interface = import_module("evo.network.interface").Interface
    unnamed = interface.of_vectors(state["layout"].inputs, state["layout"].outputs)
    state["_interface"] = state.pop("_given", unnamed)


def _search_to_version_3(state: State) -> None:
    search.state_to_version_5(state["_state"])


def _estimator_to_version_2(state: State) -> None:
    state.setdefault("layers", None)
    state.setdefault("numeric", None)
    state.setdefault("split", "auto")


def _estimator_to_version_3(state: State) -> None:
    state["links"] = None


UPGRADES: dict[str, list[Callable[[State], None]]] = {
    "policy": [_policy_to_version_2],
    "search": [_search_to_version_2, _search_to_version_3],
    "estimator": [_estimator_to_version_2, _estimator_to_version_3],
}


def versioned(kind: str, state: State) -> State:
    """Return an object's state with the current version, for `__getstate__`."""
    return state | {_VERSION: len(UPGRADES[kind]) + 1}


def upgraded(kind: str, pickled: State) -> State:
    """Return a pickled state as the current version has it, for `__setstate__`."""
    state = dict(pickled)
    version = state.pop(_VERSION, 1)
    if version > len(UPGRADES[kind]) + 1:
        raise EvoError(f"this {kind} was pickled by a newer evo; upgrade evo-nets")
    for upgrade in UPGRADES[kind][version - 1 :]:
        upgrade(state)
    return state
