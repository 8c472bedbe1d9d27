"""One training run's model and progress, kept in a folder so that it can be resumed."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import torch

from ring.errors import InputError, RingError
from ring.motion.actions import SUBTASK_DONE
from ring_export.checkpoint import load_checkpoint, save_checkpoint
from ring_export.model import ModelConfig, RingModel
from ring_sim.tasks import kind_named
from ring_sim.training.descent import Descent, Learner, best_device
from ring_sim.training.run import Budget, Progress, run_training

Stage = Literal["glimpses", "frames", "rollout_frames"]  # named for what each counts
NEEDED = {"resize": "stretch", "missing_camera": "black"}
SENTENCE_WORDS = 24
TASK_HEADS = ("slots.", "is_meant.", "colour.")  # a checkpoint of `object` alone may lack these
AUTHORS_SUBTASK_DONE = "sub_done"  # their checkpoint has a logit for it, which it never learned


class Course:
    """Resumes from the checkpoint in `folder`. If there is none, `start` gives a file or a new model."""

    def __init__(self, folder: Path, start: Callable[[], Path | ModelConfig]) -> None:
        self.folder = folder
        own = next(filter(Path.exists, (folder / "checkpoint.pt", folder / "weights.pt")), None)
        source = own or start()
        model, provenance, state = (
            load_checkpoint(source) if isinstance(source, Path) else (RingModel(source), {}, None)
        )
        for name, wanted in NEEDED.items():
            if (found := getattr(model.config, name)) != wanted:
                raise InputError(f"Training needs {name} {wanted}; this model has {found}.")
        self.model, self._provenance = model, provenance
        self._heads, self._optimisers, self._updates = (
            (state or {}).get(part, {}) for part in ("heads", "optimisers", "updates")
        )
        self.progress = {stage: Progress(provenance.get(stage, 0)) for stage in get_args(Stage)}
        self.is_resumed = bool(own)
        if not own:  # each fine-tuning has a budget of its own, and warms its critic up anew
            self.progress["rollout_frames"].frames = 0

    @property
    def is_full_size(self) -> bool:
        return self.model.config.image_encoder == "siglip"

    @property
    def provenance(self) -> dict[str, Any]:
        return self._provenance | self.learned

    @property
    def learned(self) -> dict[str, int]:
        return {stage: progress.frames for stage, progress in self.progress.items()}

    def note(self, run: dict[str, Any]) -> None:
        """Adds this run's command and settings to the model's provenance."""
        runs = [*self._provenance.get("runs", []), {"from": self.learned, **run}]
        self._provenance = self._provenance | {"runs": runs}

    def remodel(self, **settings: object) -> None:
        """Changes the model's config, and keeps the weights that still apply."""
        self.model, self._optimisers = self.model.changed(**settings), {}

    def take_on(self, tasks: Sequence[str]) -> None:
        """From here on it learns these and `object`, and its bundle takes only their kinds of goal."""
        tasks = sorted({*tasks, "object"})
        config, rules = self.model.config, [kind_named(name).task for name in tasks]
        settings: dict[str, object] = {
            "goal_kinds": tuple(tasks),
            "context_length": max(config.context_length, *(rule.max_steps for rule in rules)),
        }
        if config.text_encoder == "words" and list(tasks) != ["object"]:
            settings |= {"text_encoder": "sentences", "text_length": SENTENCE_WORDS}
        if any(rule.has_subtasks for rule in rules) and SUBTASK_DONE not in config.actions:
            renamed = tuple(SUBTASK_DONE if name == AUTHORS_SUBTASK_DONE else name for name in config.actions)
            settings["actions"] = renamed if SUBTASK_DONE in renamed else (*renamed, SUBTASK_DONE)
        if any(getattr(config, name) != value for name, value in settings.items()):
            self.remodel(**settings)

    def forget_searching(self) -> None:
        """Keeps all that makes a state, under a new decoder and actor."""
        new = RingModel(self.model.config)
        self.model.decoder, self.model.actor = new.decoder, new.actor
        self._heads, self._optimisers = {"glimpses": self._heads.get("glimpses")}, {}
        self.progress["frames"].frames = 0

    def admit(self, stage: Stage, learner: Learner) -> None:
        """Puts `learner` on the training device, with the heads that it had."""
        learner.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        if learner.heads and self._heads.get(stage):
            kept, new = self._heads[stage], learner.heads.state_dict()
            unlearned = {name: new[name] for name in new.keys() - kept if name.startswith(TASK_HEADS)}
            learner.heads.load_state_dict(unlearned | kept)
            if unlearned:  # a saved optimiser has no state for them
                self._optimisers = {}

    def train(
        self,
        stage: Stage,
        descent: Descent,
        iterate: Callable[[], Mapping[str, float]],
        budget: Budget,
        warms_up_again: bool = True,
    ) -> dict[str, float]:
        """A stage that has to refill its buffers when it resumes should warm up again."""
        progress, learner, optimiser = self.progress[stage], descent.learner, descent.optimiser
        owner = f"{stage}/{type(learner).__name__}"  # one stage's learners have different heads
        if owner in self._optimisers:
            optimiser.load_state_dict(self._optimisers[owner])
            progress.updates = 0 if warms_up_again else self._updates[owner]

        def save() -> None:
            self._heads[stage] = learner.heads.state_dict()
            self._optimisers[owner], self._updates[owner] = optimiser.state_dict(), progress.updates
            self._save()

        return run_training(iterate, optimiser, save, progress, budget, self.folder / f"{stage}.jsonl")

    def _save(self) -> None:
        """`checkpoint.pt` resumes the run. `weights.pt` is far smaller, and lacks the optimisers."""
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise RingError(
                "Training diverged, and the last checkpoint was kept. Lower --learning-rate and run it again."
            )
        provenance, state = self.provenance, {"heads": self._heads}
        resumable = state | {"optimisers": self._optimisers, "updates": self._updates}
        save_checkpoint(self.folder / "checkpoint.pt", self.model, provenance, resumable)
        save_checkpoint(self.folder / "weights.pt", self.model, provenance, state, half=True)
