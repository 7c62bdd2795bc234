"""Which columns hold nothing to learn from, and which are numbers with mistakes among them."""

import re

import numpy as np
from numpy.typing import NDArray

from .column import Column
from .numerals import is_number
from .table import Table

FEW = 20  # distinct values
_IDENTIFIER = re.compile(
    r"^(id .*|unnamed 0|index|idx|row|rowid|rownames|no|nr|)$|\b(id|uid|uuid|guid|identifier)$"
    r"|\b(account|case|customer|invoice|order|patient|phone|record|row|sample|serial|ticket) "
    r"(code )?(number|num|no|nr)$"
)
_TIME = re.compile(r"\b(t|age|date|day|hour|minute|month|period|second|step|time|week|year)s?\b")


def is_numbers_with_mistakes(column: Column) -> bool:
    """Rather than codes such as 1, 2 and 3+, or tickets of which some have letters."""
    words, numbers = column.words(), column.numbers[np.isfinite(column.numbers)]
    if column.doubtful:
        texts = column.take(np.flatnonzero(words)).written()[1]
        return all(map(is_number, texts))
    count = words.sum()
    if len(np.unique(numbers)) <= FEW:
        return bool(count <= 3 and count * 4 <= len(numbers))
    kinds = len(column.take(np.flatnonzero(words)).written()[1])
    return bool(count * 10 <= len(numbers) or (kinds <= 3 and count <= len(numbers)))


def is_numbering(table: Table, name: str, values: NDArray[np.float64]) -> bool:
    """Whether whole numbers only label the rows. Being all different does not show that."""
    distinct = len(np.unique(values))
    if (values != np.rint(values)).any() or distinct * 3 < len(values):
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = " ".join(re.findall(r"[^\W_]+", spaced))
    if _IDENTIFIER.search(words):
        return distinct > FEW or distinct == len(values)
    counts_rows = distinct == len(values) >= FEW and np.ptp(values) < len(table.lines)
    could_be_years = values.min() >= 1500 and values.max() <= 2200
    return bool(
        counts_rows and name == table.names[0] and not could_be_years and not _TIME.search(words)
    )


def why_not_categories(texts: list[str], counts: NDArray[np.intp], rows: int) -> str | None:
    """Texts that seldom repeat name a row or describe it."""
    filled, once = counts.sum(), (counts == 1).sum()
    wordy = np.mean([len(text.split()) for text in texts[:: len(texts) // 1000 + 1]]) >= 4
    seldom_repeated = len(texts) * 3 > filled if len(texts) > FEW else once > max(filled / 2, 4)
    if wordy and (seldom_repeated or (once > 1 and filled * 2 < rows)):
        return "free text"
    return "identifier" if seldom_repeated else None
