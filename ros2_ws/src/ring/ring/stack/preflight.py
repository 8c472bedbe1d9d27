"""Refuses bad settings once, before any process starts."""

from importlib import import_module
from importlib.metadata import distributions

import onnxruntime

from ring.errors import InputError
from ring.perception.manifest import locate_detector
from ring.policy.bundle import read_manifest
from ring.policy.providers import CUDA
from ring.robots import load_profile
from ring.stack.registry import node_module
from ring.stack.settings import SIMULATOR, Settings


def preflight(settings: Settings) -> None:
    load_profile(settings.robot, settings.config)
    if settings.record:
        import_module("ring.recording.recorder").recordings_folder(settings.record_dir)
    import_module(node_module("base"))  # fails without ROS
    if settings.sim:
        import_module(node_module(SIMULATOR)).check(settings)
    elif settings.policy_device != "cpu" and (error_message := check_onnx_runtime()):
        raise InputError(error_message)
    if settings.has_bundle:
        settings.step_budget(read_manifest(settings.bundle).context_length)
    if error_message := check_detector(settings):
        raise InputError(error_message)


def check_detector(settings: Settings) -> str:
    try:
        if settings.has_detector:
            locate_detector(settings.resolved_detector)
    except InputError as error:
        return (
            f"{error}\nTo search without verified arrivals instead, give detector:=none or --detector none."
        )
    return ""


def check_onnx_runtime() -> str:
    """The two distributions share their files, and pip reinstalls the CPU one, which ring requires."""
    if any(distributions(name="onnxruntime-gpu")) and CUDA not in onnxruntime.get_available_providers():
        return (
            "onnxruntime has been installed over onnxruntime-gpu, so the GPU cannot be used: "
            "uninstall both, then install only one of them"
        )
    return ""
