"""The errors that a user is meant to read. Each message names the cause and the remedy."""


class EvoError(Exception):
    """Something failed, and the message says what to do about it."""


class UsageError(EvoError, ValueError):
    """A setting or an argument cannot be used as given."""


def install_command(extra: str) -> str:
    return f'`pip install ".[{extra}]"` in evo\'s folder'
