"""Loads an MJCF file. The only module that imports MuJoCo, whose OpenGL backend is chosen at import."""

import os
import sys
from pathlib import Path
from typing import Any

from ring.errors import InputError

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")  # needs no display

try:
    import mujoco
except RuntimeError as error:  # an unknown value of MUJOCO_GL
    raise InputError(f"cannot import MuJoCo: {error}") from None


def load_model(world_file: Path) -> tuple[Any, Any]:
    """Return the `MjModel`, and its `MjData` in the default configuration."""
    if not world_file.is_file():
        raise InputError(f"the world file {world_file} does not exist, or is not a regular file")
    try:
        model = mujoco.MjModel.from_xml_path(str(world_file))
    except ValueError as error:
        raise InputError(f"{world_file} is not a valid MJCF scene: {' '.join(str(error).split())}") from None
    data = mujoco.MjData(model)
    mujoco.mj_fwdKinematics(model, data)
    return model, data
