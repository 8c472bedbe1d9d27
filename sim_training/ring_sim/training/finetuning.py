"""Fine-tunes RING from pixels by PPO, across random bodies or for one."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ring.motion.actions import LOOKS
from ring_export.model import KeysValues, RingModel
from ring_sim.embodiment import Embodiment
from ring_sim.reward import Penalties
from ring_sim.task import MAX_STEPS
from ring_sim.training import ranks
from ring_sim.training.course import Course
from ring_sim.training.descent import Descent
from ring_sim.training.pool import PoolSpec, SearchPool
from ring_sim.training.ppo import Memory, Objective, Ppo, PpoSettings, privileged
from ring_sim.training.run import Budget
from ring_sim.training.searcher import Searcher
from ring_sim.training.views import Frames

STEPS_PER_HOUSE = 150
CRITIC_WIDTH = 256
CRITIC_LEARNING_RATE = 1e-3
GIVEN_UP_FOR_LOOKS = dict(zip(("rotate_left_small", "rotate_right_small"), LOOKS, strict=True))


@dataclass(frozen=True)
class FinetuneSettings(PpoSettings):
    """The defaults suit the small model."""

    frames: int = 1_000_000
    critic_frames: int = 40_000  # in which only the critic learns
    collision_penalty: float = 0.1
    wrong_stop_penalty: float = 15.0  # with much less, a guess pays better than a discounted search
    seed: int = 0
    workers: int = 1
    rollout_steps: int = 32
    searches_at_once: int = 16
    learning_rate: float = 2e-4
    entropy_weight: float = 0.0
    value_weight: float = 0.5


# Table 9 of the paper's supplement.
FULL_SIZE = FinetuneSettings(
    searches=64,
    rollout_steps=128,
    epochs=4,
    minibatches=1,
    searches_at_once=1,
    clip=0.1,
    wrong_stop_penalty=2.0,
)


class RingInTraining(Searcher):
    """Its memory is the KV-cache. The critic only reads the model, so it can warm up without moving it."""

    def __init__(self, model: RingModel) -> None:
        critic = nn.Sequential(
            *(nn.Linear(2 * model.config.width + 4, CRITIC_WIDTH), nn.ReLU()),
            *(nn.Linear(CRITIC_WIDTH, CRITIC_WIDTH), nn.ReLU()),
            nn.Linear(CRITIC_WIDTH, 1),
        )
        super().__init__(model, {"critic": critic})

    def empty_memory(self, searches: int) -> Memory:
        return list(itertools.chain(*self.model.empty_cache(searches, torch.bfloat16)))

    def judge_step(self, frames: Frames, memory: Memory) -> tuple[Tensor, Tensor, Memory]:
        states = self.eyes.states(frames)
        return *self._outputs(self.believe_step(frames, states, _cache(memory)), states, frames), memory

    def judge(self, batch: Frames, memory: Memory) -> tuple[Tensor, Tensor]:
        states, starts = self.eyes.states(batch), batch["time"] == 0
        episodes = starts.cumsum(1) - starts[:, :1].long()
        return self._outputs(
            self.believe(batch | {"episode": episodes}, states, _cache(memory)), states, batch
        )

    def _outputs(self, beliefs: Tensor, states: Tensor, frames: Frames) -> tuple[Tensor, Tensor]:
        known = [
            nn.functional.layer_norm(each.detach().float(), each.shape[-1:]) for each in (beliefs, states)
        ]
        # A few inputs among hundreds would take long to be noticed.
        hints = 4 * torch.cat([privileged(frames["distances_m"]), frames["time"][..., None] / MAX_STEPS], -1)
        return self.logits(beliefs), 5 * self.heads["critic"](torch.cat([*known, hints], -1))[..., 0].float()


def give_looks(course: Course) -> None:
    """The paper's LoCoBot actions. The looks take over the small turns' weights, so they get tried."""
    actions = tuple(GIVEN_UP_FOR_LOOKS.get(name, name) for name in course.model.config.actions)
    if actions != course.model.config.actions:
        course.remodel(actions=actions)


def finetune(
    course: Course, settings: FinetuneSettings, body: Embodiment | None, minutes: float
) -> dict[str, float]:
    budget, progress = Budget(settings.frames, minutes), course.progress["rollout_frames"]
    budget.check(progress.frames)
    course.admit("rollout_frames", agent := RingInTraining(course.model))
    critic, *policy = agent.taught
    groups: list[dict[str, Any]] = [
        {"params": nn.ModuleList(policy).parameters()},
        {"params": critic.parameters(), "lr_share": CRITIC_LEARNING_RATE / settings.learning_rate},
    ]
    optimiser = torch.optim.Adam(groups, settings.learning_rate, fused=True)
    descent = Descent(Objective(agent, settings.clip), optimiser, settings.max_gradient_norm)
    spec = PoolSpec(
        f"finetune/{settings.seed}/{progress.frames}/{ranks.rank()}",
        settings.workers,
        ranks.share(settings.searches, "searches"),
        STEPS_PER_HOUSE,
        with_images=True,
        body=body,
        penalties=Penalties(settings.collision_penalty, settings.wrong_stop_penalty),
        tasks=course.model.config.goal_kinds,
        with_boxes=course.model.config.box_tokens,
    )
    with SearchPool(spec) as pool:
        ppo = Ppo(descent, pool, settings)
        return course.train(
            "rollout_frames", descent, lambda: ppo.iterate(progress.frames < settings.critic_frames), budget
        )


def _cache(memory: Memory) -> list[KeysValues]:
    return [KeysValues(*pair) for pair in zip(memory[::2], memory[1::2], strict=True)]
