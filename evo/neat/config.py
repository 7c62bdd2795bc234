"""neat-python's config files, of any version. We read the keys that shape the problem."""

import configparser
import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..checks import one_of
from ..errors import UsageError
from .activations import ACTIVATIONS
from .genome import DefaultGenome
from .lacking import lacking
from .species import DefaultSpeciesSet
from .wiring import input_keys

_REQUIRED = object()
_SINCE_1_0 = "structural_mutation_surer", "bias_init_type", "enabled_rate_to_true_add"


class DefaultReproduction:
    """A name for `Config`. Breeding is evo's own."""


class DefaultStagnation:
    """Likewise."""


class Section:
    """Each key is an attribute, which a script may change before it makes a population."""

    def __init__(self, parser: configparser.ConfigParser, name: str) -> None:
        self._name, self._texts = name, dict(parser[name]) if name in parser else {}
        vars(self).update({key: _loosely_read(text) for key, text in self._texts.items()})

    def _read(self, key: str, kind: Callable[[str], Any], default: Any = _REQUIRED) -> None:
        if not (text := self._texts.get(key)) and default is _REQUIRED:
            raise UsageError(f"the config has no {key} under [{self._name}]; add it")
        try:
            setattr(self, key, kind(text.lower()) if text else default)
        except (ValueError, KeyError):
            wanted = {int: "a whole number", float: "a number"}.get(kind, "True or False")  # type: ignore[call-overload]
            raise UsageError(f"{key} cannot be {text!r}; give {wanted}") from None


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
        self._read("feed_forward", _truth, True)
        self._read("initial_connection", str, "full")
        self._read("activation_options", lambda text: text.replace(",", " ").split(), ["sigmoid"])
        self._read("activation_default", str, "random")
        self._read("activation_mutate_rate", float, 0.0)
        self._read("aggregation_default", str, "sum")
        if self.aggregation_default.split()[0] not in ("sum", "random", "none"):
            raise lacking(f"aggregation {self.aggregation_default!r}, only sum")
        self.activations()

    @property
    def input_keys(self) -> list[int]:
        return input_keys(self.num_inputs)

    @property
    def output_keys(self) -> list[int]:
        return list(range(self.num_outputs))

    def activations(self) -> list[str]:
        """The outputs' own, and then any others that a hidden node may have."""
        default, options = self.activation_default, self.activation_options
        is_random = default in ("random", "none")
        wanted = [default] * (not is_random) + options * bool(
            is_random or self.activation_mutate_rate
        )
        known = [name for name in dict.fromkeys(wanted) if name in ACTIVATIONS]
        if not known or not (is_random or default in known):
            raise lacking(f"activation {wanted[0]!r}, only {', '.join(ACTIVATIONS)}")
        return known

    def add_activation(self, name: str, func: Any) -> None:
        raise lacking(f"functions of your own, such as {name!r}")

    add_aggregation = add_activation


class Config(Section):
    pop_size: int
    fitness_criterion: str
    fitness_threshold: float
    no_fitness_termination: bool
    seed: int | None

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
                raise lacking(f"classes of your own, such as {name} in place of {usual.__name__}")
        try:
            text = Path(filename).read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise UsageError(f"cannot read {filename}: {error.strerror}; check the path") from None
        self._parse(text, str(filename))
        self.config_information = config_information

    @classmethod
    def _of(cls, text: str, source: str) -> "Config":
        (config := cls.__new__(cls))._parse(text, source)
        return config

    def _parse(self, text: str, source: str) -> None:
        if "\0" in text:
            raise UsageError(f"{source} is not UTF-8 text; save it as that")
        parser = configparser.ConfigParser(inline_comment_prefixes="#;", interpolation=None)
        try:
            parser.read_string("\n".join(map(str.strip, text.splitlines())), source)
        except configparser.Error as error:
            raise UsageError(f"{' '.join(str(error).split())[:300]}; mend that line") from None
        super().__init__(parser, "NEAT")
        self._read("pop_size", int)
        self._read("fitness_threshold", float, math.inf)
        self._read("fitness_criterion", str, "max")
        self._read("no_fitness_termination", _truth, False)
        self._read("seed", lambda text: None if text == "none" else int(text), None)
        one_of("max", "min", "mean")("fitness_criterion", self.fitness_criterion)
        self.genome_type, self.reproduction_type, self.species_set_type, self.stagnation_type = (
            _KINDS
        )
        self.genome_config = DefaultGenomeConfig(parser)
        self.reproduction_config, self.species_set_config, self.stagnation_config = (
            Section(parser, kind.__name__) for kind in _KINDS[1:]
        )

    @property
    def _sign(self) -> int:
        """neat-python 2 minimises under `min`. Before, that asked all to reach the threshold."""
        is_recent = all(key in self.genome_config._texts for key in _SINCE_1_0)
        return -1 if self.fitness_criterion == "min" and is_recent else 1

    def _text(self) -> str:
        """With any changes that the script has made."""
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


def _truth(text: str) -> bool:
    return configparser.ConfigParser.BOOLEAN_STATES[text]


def _loosely_read(text: str) -> Any:
    for kind in (int, float, _truth):
        with suppress(ValueError, KeyError):
            return kind(text.lower())
    return text
