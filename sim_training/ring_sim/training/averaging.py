"""The mean of models that were fine-tuned from one start. Their noise cancels, and what all learned stays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ring.errors import InputError
from ring.motion.actions import DONE
from ring_export.checkpoint import load_checkpoint, save_checkpoint


def average(paths: Sequence[Path], out: Path, caution_log_odds: float = 0.0) -> None:
    """The extra heads and the counts of frames are the first checkpoint's.

    Discounted rewards make PPO stop too soon, so `done` can be made less likely by `caution_log_odds`.
    """
    if out.exists():
        raise InputError(f"{out} exists already. Choose another --out.")
    first, *others = checkpoints = [load_checkpoint(path) for path in paths]
    for path, other in zip(paths[1:], others, strict=True):
        if other.model.config != first.model.config:
            raise InputError(f"{path} is another kind of model than {paths[0]}, so they cannot be averaged.")
    weights = [checkpoint.model.learned_weights() for checkpoint in checkpoints]
    means = {name: torch.stack([each[name] for each in weights]).double().mean(0) for name in weights[0]}
    means["actor.bias"][first.model.config.usable_actions[DONE]] -= caution_log_odds
    first.model.load_state_dict(means, strict=False)
    own = first.provenance.get("runs", [])
    further = [[run for run in other.provenance.get("runs", []) if run not in own] for other in others]
    earlier = [runs for each in checkpoints for runs in each.provenance.get("averaged_with", [])]
    branches = {repr(runs): runs for runs in (*earlier, *further)}  # each once
    provenance: dict[str, Any] = first.provenance | {"averaged_with": list(branches.values())}
    if caution_log_odds:
        provenance["caution_log_odds"] = caution_log_odds + provenance.get("caution_log_odds", 0.0)
    heads = {"heads": (first.training_state or {}).get("heads", {})}
    save_checkpoint(out, first.model, provenance, heads, half=True)
