"""Load an MJCF model, with MuJoCo's errors and warnings as Python's."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mujoco

from ..errors import UsageError


def load_model(model: Any) -> tuple[str, Any]:
    """Return a model's text or its absolute path, and the `MjModel`."""
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"model cannot be {model!r}; give an MJCF file, its text, or an MjModel")
    try:
        with warnings_relayed():
            if isinstance(model, str) and model.lstrip().startswith("<"):
                return model, mujoco.MjModel.from_xml_string(model)
            path = str(Path(model).expanduser().absolute())
            return path, mujoco.MjModel.from_xml_path(path)
    except ValueError as error:
        raise UsageError(f"MuJoCo cannot load the model: {' '.join(str(error).split())}") from None


@contextmanager
def warnings_relayed() -> Iterator[None]:
    """Raise MuJoCo's warnings as Python's. MuJoCo would print each, and write MUJOCO_LOG.TXT.

    The deprecation of `settotalmass` is dropped, since Gymnasium's own HalfCheetah uses that.
    """
    texts: list[str] = []
    usual = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(texts.append)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(usual)
    for text in texts:
        if "'settotalmass' is deprecated" not in text:
            warnings.warn(text, stacklevel=1)
