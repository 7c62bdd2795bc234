"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Return a text as one line, with newlines and escape codes spelt out as Python would."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def shortened(text: object, most: int) -> str:
    """Shorten a name by cutting out its middle, since names tend to differ at their ends."""
    line, half = printable(text), (most - 1) // 2
    return line if len(line) <= most else f"{line[:half]}…{line[-half:]}"
