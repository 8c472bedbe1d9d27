import json
import os
import shutil
from functools import cache

import numpy as np
import pytest
from hypothesis import settings

from ring.stack.isolation import private_graph

settings.register_profile("ring", derandomize=True, deadline=None, database=None)
settings.load_profile("ring")

# The hub's HTTP client passes this timeout to epoll, which overflows above 24 days.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 10**6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(10**6)

IN_REAL_TIME = ("calibration", "cli", "nodes", "sensing", "web")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` has two processes. Tests with live nodes take turns in one, so that they keep up."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group("live" if folder in IN_REAL_TIME else folder))


@pytest.fixture(scope="session", autouse=True)
def _no_robot_can_hear():
    with private_graph():
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_cluster_is_used():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="module")
def browser():
    """For `make test-browser`, which installs Playwright."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium")
        )


@pytest.fixture(scope="session")
def bundle_that_always(tmp_path_factory):
    """Makes real, tiny bundles whose output bias leaves them one action."""
    import onnx

    from ring.policy.bundle import sha256
    from ring_export.export import export_bundle
    from ring_export.model import RingModel
    from ring_export.model.config import SMALL

    sizes = {"image_size": 64, "width": 16, "fusion_layers": 1, "decoder_layers": 1}
    folder = tmp_path_factory.mktemp("bundles")
    export_bundle(RingModel(SMALL.model_copy(update=sizes)), folder / "untrained", {})

    @cache
    def make(action):
        bundle = shutil.copytree(folder / "untrained", folder / action)
        decoder = onnx.load(bundle / "decoder.onnx")
        (bias,) = (tensor for tensor in decoder.graph.initializer if tensor.name.endswith("actor.bias"))
        logits = np.array([100.0 * (name == action) for name in SMALL.actions], np.float32)
        bias.CopyFrom(onnx.numpy_helper.from_array(logits, bias.name))
        onnx.save(decoder, bundle / "decoder.onnx")
        manifest = json.loads((bundle / "manifest.json").read_text())
        manifest["sha256"]["decoder.onnx"] = sha256(bundle / "decoder.onnx")
        (bundle / "manifest.json").write_text(json.dumps(manifest))
        return str(bundle)

    return make


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """OWL-ViT and SigLIP with random weights."""
    from perception.tiny_models import write_tiny_models

    return write_tiny_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def tiny_detector_directory(tiny_models, tmp_path_factory):
    """A real export of `tiny_models`, in fp32. Its boxes are meaningless, and it accepts many."""
    from perception.tiny_models import use_tiny_models

    from ring_export.detector import export_detector

    directory = tmp_path_factory.mktemp("detector")
    with use_tiny_models(tiny_models):
        export_detector(directory, use_int8=False)
    return directory
