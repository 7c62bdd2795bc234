"""neat-python's config files, of any version. Only the keys that define the problem are used."""

import configparser
import difflib
import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..checks import one_of
from ..errors import UsageError
from ..kernels.activations import ACTIVATION_NAMES
from .activations import ACTIVATIONS
from .genome import DefaultGenome
from .reproduction import DefaultReproduction
from .species import DefaultSpeciesSet
from .stagnation import DefaultStagnation
from .unsupported import (
    OWN_BREEDING,
    OWN_CLASSES,
    OWN_FUNCTIONS,
    refuses,
    refusing_getattr,
    unsupported,
)
from .wiring import input_keys

_REQUIRED = object()

__getattr__ = refusing_getattr(
    __name__,
    dict.fromkeys(
        ["ConfigParameter", "DefaultClassConfig", "UnknownConfigItemError", "write_pretty_params"],
        OWN_CLASSES,
    ),
)


@refuses(OWN_CLASSES, "write_config")
class Section:
    """A section of a config file, whose keys are attributes that a script may change."""

    def __init__(self, parser: configparser.ConfigParser, name: str) -> None:
        self._name, self._texts = name, dict(parser[name]) if name in parser else {}
        vars(self).update({key: _guessed_value(text) for key, text in self._texts.items()})

    def _read(self, key: str, kind: Callable[[str], Any], default: Any = _REQUIRED) -> None:
        if key not in self._texts and (
            typos := difflib.get_close_matches(key, self._texts, 1, 0.9)
        ):
            raise UsageError(f"the config has {typos[0]} under [{self._name}]; did you mean {key}?")
        if not (text := self._texts.get(key)) and default is _REQUIRED:
            raise UsageError(f"the config has no {key} under [{self._name}]; add it")
        try:
            setattr(self, key, kind(text.lower()) if text else default)
        except (ValueError, KeyError):
            wanted = {int: "a whole number", float: "a number"}.get(kind, "True or False")  # type: ignore[call-overload]
            raise UsageError(f"{key} cannot be {text!r}; give {wanted}") from None


@refuses(OWN_FUNCTIONS, "activation_defs aggregation_defs aggregation_function_defs")
@refuses(OWN_CLASSES, "node_gene_type connection_gene_type save")
@refuses(OWN_BREEDING, "get_new_node_key node_indexer innovation_tracker")
@refuses(OWN_BREEDING, "check_structural_mutation_surer allowed_connectivity")
@refuses(
    "continuous-time networks",
    "time_constant_init_mean time_constant_init_stdev time_constant_init_type "
    "time_constant_max_value time_constant_min_value time_constant_mutate_power "
    "time_constant_mutate_rate time_constant_replace_rate",
)
class DefaultGenomeConfig(Section):
    num_inputs: int
    num_outputs: int
    num_hidden: int
    feed_forward: bool
    initial_connection: str
    activation_default: str
    activation_options: list[str]
    activation_mutate_rate: float
    aggregation_default: str

    def __init__(self, parser: configparser.ConfigParser) -> None:
        super().__init__(parser, "DefaultGenome")
        self._read("num_inputs", int)
        self._read("num_outputs", int)
        self._read("num_hidden", int, 0)
        self._read("feed_forward", _boolean, True)
        self._read("initial_connection", str, "full")
        self._read("activation_options", lambda text: text.replace(",", " ").split(), ["sigmoid"])
        self._read("activation_default", str, "random")
        self._read("activation_mutate_rate", float, 0.0)
        self._read("aggregation_default", str, "sum")
        is_random = self.aggregation_default in ("random", "none")
        aggregations = self._aggregations() if is_random else self.aggregation_default.split()[:1]
        if "sum" not in aggregations:
            raise unsupported(f"aggregation {aggregations[0]!r}, only sum")
        self.activations()

    def _aggregations(self) -> list[str]:
        return str(getattr(self, "aggregation_options", "")).replace(",", " ").split() or ["sum"]

    @property
    def connection_fraction(self) -> float | None:
        """The share in an `initial_connection` such as "partial 0.5"."""
        with suppress(ValueError, IndexError):
            return float(self.initial_connection.split()[1])
        return None

    @property
    def input_keys(self) -> list[int]:
        return input_keys(self.num_inputs)

    @property
    def output_keys(self) -> list[int]:
        return list(range(self.num_outputs))

    def __setattr__(self, name: str, value: Any) -> None:
        """Accept the keys that neat-python needs set along with `num_inputs` or `num_outputs`."""
        if name not in ("input_keys", "output_keys"):
            super().__setattr__(name, value)
        elif list(value) != getattr(self, name):
            raise unsupported(
                f"{name} other than the usual ones; set num_inputs and num_outputs first"
            )

    def activations(self) -> list[str]:
        """Return the outputs' activation, and then any others that a hidden node may have."""
        default, options = self.activation_default, self.activation_options
        is_random = default in ("random", "none")
        wanted = [default] * (not is_random) + options * bool(
            is_random or self.activation_mutate_rate
        )
        known = [name for name in dict.fromkeys(wanted) if name in ACTIVATIONS]
        if not known or not (is_random or default in known):
            raise unsupported(f"activation {wanted[0]!r}, only {', '.join(ACTIVATIONS)}")
        return known[: len(ACTIVATION_NAMES)]

    def add_activation(self, name: str, func: Any) -> None:
        raise unsupported(f"{OWN_FUNCTIONS}, such as {name!r}")

    add_aggregation = add_activation


class Config(Section):
    pop_size: int
    fitness_criterion: str
    fitness_threshold: float
    no_fitness_termination: bool
    seed: int | None
    config_information: Any = None

    def __init__(
        self,
        genome_type: type,
        reproduction_type: type,
        species_set_type: type,
        stagnation_type: type,
        filename: str | os.PathLike[str],
        config_information: Any = None,
    ) -> None:
        kinds = genome_type, reproduction_type, species_set_type, stagnation_type
        for given, usual in zip(kinds, _KINDS, strict=True):
            if given is not usual:
                name = getattr(given, "__name__", given)
                raise unsupported(f"{OWN_CLASSES}, such as {name} in place of {usual.__name__}")
        try:
            text = Path(filename).read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise UsageError(f"cannot read {filename}: {error.strerror}; check the path") from None
        self._parse(text, str(filename))
        self.config_information = config_information

    @classmethod
    def _from_text(cls, text: str, source: str) -> "Config":
        (config := cls.__new__(cls))._parse(text, source)
        return config

    def _parse(self, text: str, source: str) -> None:
        if "\0" in text:
            raise UsageError(f"{source} is not UTF-8 text; save it as UTF-8")
        parser = configparser.ConfigParser(inline_comment_prefixes="#;", interpolation=None)
        try:
            parser.read_string("\n".join(map(str.strip, text.splitlines())), source)
        except configparser.Error as error:
            raise UsageError(f"{' '.join(str(error).split())[:300]}; fix that line") from None
        super().__init__(parser, "NEAT")
        self._read("pop_size", int)
        self._read("fitness_threshold", float, math.inf)
        self._read("fitness_criterion", str, "max")
        self._read("no_fitness_termination", _boolean, False)
        self._read("seed", lambda text: None if text == "none" else int(text), None)
        one_of("max", "min", "mean")("fitness_criterion", self.fitness_criterion)
        self.genome_type, self.reproduction_type, self.species_set_type, self.stagnation_type = (
            _KINDS
        )
        self.genome_config = DefaultGenomeConfig(parser)
        self.reproduction_config, self.species_set_config, self.stagnation_config = (
            Section(parser, kind.__name__) for kind in _KINDS[1:]
        )

    def _ignored_keys_notice(self) -> str:
        shape = self.genome_config
        line = (
            "evo.neat breeds by its own operators, so it ignores the config's keys for mutation, "
            "the ranges of genes, species, stagnation and reproduction"
        )
        used = shape.activations()
        is_full = len(used) == len(ACTIVATION_NAMES)
        unused = [name for name in shape.activation_options if name not in used]
        if unused := [name for name in unused if is_full or name not in ACTIVATIONS]:
            line += f", and the activations {', '.join(unused)}"
        if unused := [name for name in shape._aggregations() if name != "sum"]:
            line += f", and the aggregations {', '.join(unused)}"
        if self.fitness_criterion == "min":
            line += "; higher fitness is better, and min means that all must reach the threshold"
        return line

    def _text(self) -> str:
        """Return the config as a file's text, with any changes that the script has made."""
        lines = []
        for section in [self, *(each for each in vars(self).values() if isinstance(each, Section))]:
            lines.append(f"[{section._name}]")
            for key, value in vars(section).items():
                if isinstance(value, int | float | str | list) and not key.startswith("_"):
                    lines.append(f"{key} = {' '.join(value) if isinstance(value, list) else value}")
        return "\n".join(lines) + "\n"

    def save(self, filename: str | os.PathLike[str]) -> None:
        Path(filename).write_text(self._text(), "utf-8")


_KINDS = DefaultGenome, DefaultReproduction, DefaultSpeciesSet, DefaultStagnation


def _boolean(text: str) -> bool:
    return configparser.ConfigParser.BOOLEAN_STATES[text]


def _guessed_value(text: str) -> Any:
    for kind in (int, float, _boolean):
        with suppress(ValueError, KeyError):
            return kind(text.lower())
    return text
