"""The small model's second stage: the decoder learns to search, from states that no longer change."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ring.motion.actions import ALL_ACTIONS, DONE
from ring_sim.training import rays
from ring_sim.training.searcher import Searcher
from ring_sim.training.seeing import Seeing, meant_loss
from ring_sim.training.views import Frames

LOSS_WEIGHTS = {"move": 1.0, "stop": 1.0, "can_stop": 2.0, "meant": 2.0, "recall": 0.5}
STOP = ALL_ACTIONS.index(DONE)
MOVES = [index for index in range(len(ALL_ACTIONS)) if index != STOP]
# Imitating `done` would stop with a chance of 1% at every step that is 1% likely to be right, and a wrong
# stop ends the search. So it is taught to stop only when it is sure: past these log odds, and this steeply.
# A search that has gone on for long has less to lose.
SURE_AT_FIRST_LOG_ODDS, SURE_AT_LAST_LOG_ODDS, STOP_STEEPNESS = 4.5, 1.5, 3.0
# That the rest of the sentence fits is often beyond being sure of, and never stopping fails for certain.
MEANT_AT_FIRST_LOG_ODDS, MEANT_AT_LAST_LOG_ODDS, MEANT_STEEPNESS = 1.5, -2.0, 6.0
FAR_FROM_SURE_WEIGHT = 0.05


def moves_of(probabilities: Tensor) -> Tensor:
    """A demonstrator that stops still says how it would move, and a student that is unsure needs to know."""
    return functional.normalize(probabilities[..., MOVES], p=1, dim=-1, eps=1e-30)


def move_loss(logits: Tensor, probabilities: Tensor) -> Tensor:
    """The divergence from the demonstrator's moves, in nats a step."""
    own = logits[..., MOVES].log_softmax(-1)
    return functional.kl_div(own, moves_of(probabilities), reduction="none").sum(-1).mean()


def stop_log_odds(can_stop: Tensor, is_meant: Tensor, time_used: Tensor) -> Tensor:
    """What the actor is taught. `time_used` is a share of the task's steps."""
    sure = SURE_AT_FIRST_LOG_ODDS + (SURE_AT_LAST_LOG_ODDS - SURE_AT_FIRST_LOG_ODDS) * time_used
    meant = MEANT_AT_FIRST_LOG_ODDS + (MEANT_AT_LAST_LOG_ODDS - MEANT_AT_FIRST_LOG_ODDS) * time_used**2
    return torch.minimum(STOP_STEEPNESS * (can_stop - sure), MEANT_STEEPNESS * (is_meant - meant))


class Student(Searcher):
    """Its heads predict, from the belief, whether `done` would succeed, and what the teacher recalls."""

    loss_weights = LOSS_WEIGHTS

    def __init__(self, seeing: Seeing) -> None:
        width = seeing.model.config.width
        stops = {name: nn.Linear(width, 1) for name in ("can_stop", "is_meant")}
        for head in stops.values():
            nn.init.zeros_(head.weight)
        recall = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, rays.RECALLED - rays.SENSED)
        )
        super().__init__(seeing.model, {**stops, "recall": recall})
        self._seeing = seeing

    def forward(self, batch: Frames) -> dict[str, Tensor]:
        beliefs = self.believe(batch, batch["state"])
        logits = self.logits(beliefs)

        # Glimpses showed far more goals than searches do, so memory only corrects what they taught.
        remembered = torch.cat([self.heads[name](beliefs) for name in ("can_stop", "is_meant")], dim=-1)
        can_stop, is_meant = (self._seeing.stop_log_odds(batch["state"]).detach() + remembered).unbind(-1)
        wanted = stop_log_odds(can_stop, is_meant, batch["time"] / batch["max_steps"]).detach()
        stops = logits[..., STOP] - logits[..., MOVES].logsumexp(-1)
        stop_errors = functional.smooth_l1_loss(
            stops / STOP_STEEPNESS, wanted / STOP_STEEPNESS, reduction="none"
        )
        chances = (can_stop.sigmoid() * is_meant.sigmoid()).detach()

        recalled = batch["rays"][..., rays.SENSED : rays.RECALLED]
        recall_errors = functional.binary_cross_entropy_with_logits(
            self.heads["recall"](beliefs).float(), recalled, reduction="none"
        )
        is_door = batch["rays"][..., rays.DOOR : rays.TARGET] > 0
        return {
            "move": move_loss(logits, batch["probabilities"]),
            "stop": (stop_errors * (FAR_FROM_SURE_WEIGHT + chances)).mean(),
            "can_stop": functional.binary_cross_entropy_with_logits(can_stop, batch["can_stop"].float()),
            "meant": meant_loss(is_meant, batch),
            "recall": 5 * (recall_errors[..., : rays.RAYS] * is_door).mean()
            + recall_errors[..., rays.RAYS :].sum(-1).mean(),
        }
