"""Which optional part of ring brings which module."""

from collections.abc import Iterator
from contextlib import contextmanager

from ring.errors import InputError

_MODULES = {
    "ros": "rclpy diagnostic_msgs geometry_msgs nav_msgs rosgraph_msgs sensor_msgs std_msgs std_srvs "
    "trajectory_msgs",
    "realsense": "pyrealsense2",
    "sim": "gymnasium numba",
    "world": "mujoco",
    "export": "onnxscript open_clip timm torch torchvision",
    "train": "h5py matplotlib sklearn tensorboard",
    "detector": "huggingface_hub onnx safetensors skimage",
    "cluster": "ray",
}


@contextmanager
def naming_missing_extras() -> Iterator[None]:
    """Turns a failed import of an optional module into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        for extra, modules in _MODULES.items():
            if module in modules.split():
                otherwise = "source your ROS 2 installation, or else " if extra == "ros" else ""
                raise InputError(
                    f"{module} is missing: {otherwise}install ring's '{extra}' extra "
                    f"(in its folder: pip install '.[{extra}]')"
                ) from None
        raise
