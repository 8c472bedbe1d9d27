import pytest
import torch

from ring.errors import InputError
from ring_export.checkpoint import load_checkpoint, save_checkpoint
from ring_export.model import SMALL, RingModel
from ring_sim.training.averaging import average


def test_it_takes_the_mean_keeps_every_run_and_overwrites_nothing(tmp_path):
    models, paths = [RingModel(SMALL) for _ in range(2)], [tmp_path / "start.pt", tmp_path / "tuned.pt"]
    for model, path, runs in zip(models, paths, (["train"], ["train", "finetune"]), strict=True):
        save_checkpoint(path, model, {"runs": runs})
    average(paths, tmp_path / "mean.pt")
    mean, provenance, _ = load_checkpoint(tmp_path / "mean.pt")
    assert torch.allclose(mean.actor.weight, sum(model.actor.weight for model in models) / 2, atol=1e-4)
    assert provenance == {"runs": ["train"], "averaged_with": [["finetune"]]}
    with pytest.raises(InputError, match="exists already"):
        average(paths, paths[0])
    save_checkpoint(paths[1], models[1].changed(embodiment_token=True), {})
    with pytest.raises(InputError, match="another kind of model"):
        average(paths, tmp_path / "other.pt")


def test_caution_lowers_done_alone_and_an_earlier_mean_stays_on_record(tmp_path):
    model = RingModel(SMALL)
    save_checkpoint(tmp_path / "a.pt", model, {"averaged_with": [["first"]]})
    save_checkpoint(tmp_path / "b.pt", model, {"averaged_with": [["first"], ["second"]], "runs": ["third"]})
    average([tmp_path / "a.pt", tmp_path / "b.pt"], tmp_path / "cautious.pt", 3.0)
    cautious, provenance, _ = load_checkpoint(tmp_path / "cautious.pt")
    lowered = (model.actor.bias - cautious.actor.bias).tolist()
    assert lowered == pytest.approx([3.0 * (name == "done") for name in SMALL.actions], abs=0.01)
    assert provenance == {"averaged_with": [["first"], ["second"], ["third"]], "caution_log_odds": 3.0}
