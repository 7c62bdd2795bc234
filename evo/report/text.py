"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """One line, with newlines, escape codes and the like spelt out as Python would."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def shortened(text: object, most: int) -> str:
    """Names tend to differ at their ends, so it is the middle that goes."""
    line, half = printable(text), (most - 1) // 2
    return line if len(line) <= most else f"{line[:half]}…{line[-half:]}"
