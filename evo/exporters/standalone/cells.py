"""What a cell of a table means."""

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

from .dates import days_since_1970


@dataclass
class Cells:
    padding: str
    missing_texts: list[str]
    missing_numbers: list[float]
    missing_among_numbers: list[str]
    truths: dict[str, str]
    ornaments: str
    numerals: dict[str, str]  # a pattern for each decimal mark

    def text(self, value: Any) -> str:
        """Empty for a missing value."""
        if isinstance(value, timedelta):
            value = value.total_seconds()
        if isinstance(value, Real) and not isinstance(value, Integral):
            value = _spelling(float(value))
        text = "" if value is None else str(value).strip(self.padding)
        if text in self.missing_texts or self._number(text) in self.missing_numbers:
            return ""
        return unicodedata.normalize("NFC", text)

    def is_filled(self, text: str) -> bool:
        number = self._number(text)
        if math.isnan(number):
            return text.lower() not in self.missing_among_numbers
        return math.isfinite(number)

    def number(self, text: str) -> float:
        if math.isnan(number := self._number(text)):
            raise ValueError("is no number; correct it, or give None if it means no value")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", self._bare(text)):
            raise ValueError("has a comma that may mark decimals or thousands; give a number")
        return number

    def date(self, text: str, day_first: bool | None) -> float:
        ours, other = (days_since_1970(text, first) for first in (bool(day_first), not day_first))
        if day_first is None and None not in (ours, other) and ours != other:
            raise ValueError("may have the day or the month first; write it like 2024-01-31")
        days = other if ours is None else ours
        if days is None:
            raise ValueError("is no date; write it like 2024-01-31")
        return days

    def position(self, text: str, categories: list[str], meanings: list[str]) -> int | None:
        """By the closest likeness."""
        for key, known in [
            (text, categories),
            (self._plain(text), map(self._plain, categories)),
            (self._meaning(text), meanings),
        ]:
            if found := [position for position, each in enumerate(known) if each == key]:
                return found[-1]
        return None

    def _plain(self, text: str) -> str:
        """Short codes keep their case."""
        if len(text) <= 2 and text.lower() not in self.truths:
            return text
        return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")

    def _meaning(self, text: str) -> str:
        number = self._number(text)
        if abs(number) < 2**53 or (math.isfinite(number) and not text.isdigit()):
            return _spelling(number)
        return self.truths.get(text.casefold(), text.casefold())

    def _bare(self, text: str) -> str:
        plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        return re.sub(self.ornaments, r"\1", plain)

    def _number(self, text: str) -> float:
        bare = self._bare(text)
        for mark, pattern in self.numerals.items():
            if re.fullmatch(pattern, bare, re.ASCII):
                digits = re.sub(rf"[^-+\deE{mark}]", "", bare).replace(",", ".")
                return float(digits) / (100 if text.endswith("%") else 1)
        return math.inf if re.fullmatch("(?i)[-+]?(inf|infinity|∞)", bare) else math.nan


def _spelling(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")
