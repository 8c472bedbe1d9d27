import onnxruntime
import pytest

from ring.errors import InputError
from ring.stack.preflight import preflight
from ring.stack.settings import Settings


def test_cpu_runtime_installed_over_gpu_runtime_is_rejected(monkeypatch, tmp_path):
    metadata_directory = tmp_path / "onnxruntime_gpu-1.20.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.20.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(InputError, match="installed over onnxruntime-gpu"):
        preflight(Settings("go1", policy="sim", detector="none"))
    preflight(Settings("go1", policy="sim", detector="none", policy_device="cpu"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    preflight(Settings("go1", policy="sim", detector="none"))


def test_missing_detector_is_rejected_with_the_export_command(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with pytest.raises(InputError, match="ring export detector"):
        preflight(Settings("go1", policy="frontier"))
    preflight(Settings("go1", policy="sim", supervisor=False))
    preflight(Settings("go1", sim=True))
