"""The first stage of training: the encoders and fusion learn to tell what the teacher would be told."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from ring_export.model import RingModel
from ring_export.model.conv_encoder import ConvEncoder
from ring_sim.embodiment import Embodiment
from ring_sim.task import GOALS
from ring_sim.training import ranks, rays
from ring_sim.training.course import Course
from ring_sim.training.descent import Descent, Learner, best_device
from ring_sim.training.glimpses import SLOT_BINS, Glimpses
from ring_sim.training.images import to_pixels
from ring_sim.training.optimiser import MixedOptimiser
from ring_sim.training.pool import WORKER_DEADLINE_S
from ring_sim.training.replay import Store
from ring_sim.training.run import Budget
from ring_sim.training.views import CLASS_GRID, DEPTH_GRID, DEPTH_LEVEL_AT_1_M, DEPTH_LEVELS_PER_LOG_M, Frames

TOKEN_GRID = 6
LOSS_WEIGHTS = {
    "detail": 0.06,
    "classes": 0.12,
    "depth": 2.0,
    "rays": 5.0,
    "doors": 3.0,
    "view": 0.5,
    "target": 1.0,
    "stop": 1.0,
    "meant": 3.0,
    "colour": 4.0,
    "blocked": 1.0,
    "slots": 0.2,
}
CAN_STOP, IS_BLOCKED = rays.SENSED, rays.SENSED + 1  # the state head's outputs after the rays
RARE_WEIGHT = 2.0  # most cells and rays hold no goal
MEANT_LIMIT_LOG_ODDS = 5.0  # memory must be able to overrule a glimpse, in which no tour is ever over
SECOND_CAMERA_EVERY = 4
NEW_GLIMPSES, BATCH_GLIMPSES, KEPT_GLIMPSES = 40, 95, 12_000  # each is learned from two or three times


class Seeing(Learner):
    """Its heads predict depth and goal masks from the image's features, the rays from the state, and
    what the goal means from its tokens.
    """

    loss_weights = LOSS_WEIGHTS

    def __init__(self, model: RingModel) -> None:
        super().__init__()
        assert isinstance(model.image_encoder, ConvEncoder)
        self.model, self._encoder, width = model, model.image_encoder, model.config.width
        self.heads = nn.ModuleDict(
            {
                "detail": nn.Conv2d(self._encoder.fine_channels, len(GOALS), 1),
                "classes": nn.Linear(width, len(GOALS) * (CLASS_GRID // TOKEN_GRID) ** 2),
                "depth": nn.Conv2d(self._encoder.channels, (DEPTH_GRID // TOKEN_GRID) ** 2, 1),
                "slots": nn.Linear(width, SLOT_BINS),
                "colour": nn.Linear(width, 3),
                "is_meant": nn.Linear(width, 1),
                "state": nn.Sequential(
                    nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, rays.SENSED + 2)
                ),
            }
        )
        parts = (part for part in model.children() if part not in (model.decoder, model.actor))
        self.taught = nn.ModuleList([self.heads, *parts])
        for name in ("detail", "classes", "slots"):
            nn.init.constant_(self.heads[name].get_parameter("bias"), -6.0)
        # Until it learns otherwise, any thing of the category will do.
        nn.init.zeros_(self.heads["is_meant"].get_parameter("weight"))
        nn.init.constant_(self.heads["is_meant"].get_parameter("bias"), MEANT_LIMIT_LOG_ODDS)

    def stop_log_odds(self, states: Tensor) -> Tensor:
        """Of `can_stop` and `is_meant` (..., 2), judged from one glimpse."""
        is_meant = self.heads["is_meant"](states).clamp(-MEANT_LIMIT_LOG_ODDS, MEANT_LIMIT_LOG_ODDS)
        return torch.cat([self.heads["state"](states)[..., CAN_STOP, None], is_meant], dim=-1).float()

    def forward(self, batch: Frames) -> dict[str, Tensor]:
        """The losses, for a batch of glimpses."""
        images, count = batch["image"], len(batch["image"])
        fine = self._encoder.detail(to_pixels(torch.cat([images, torch.zeros_like(images[:1])])))
        features = self._encoder.summarise(fine)
        tokens, black = self.model.adapt_image(features).split([count, 1])
        # The labels are the first camera's, so any other glimpse will do as a second camera's view.
        has_second = torch.arange(count, device=images.device) % SECOND_CAMERA_EVERY == 0
        second = torch.where(has_second[:, None, None], tokens.roll(1, 0), black).detach()
        goals = self.model.encode_goal(batch["token_ids"])
        boxes = batch["boxes"][:, 0]
        boxes = torch.stack([boxes, boxes.roll(1, 0) * has_second[:, None]], dim=1)
        told = self.model.with_boxes(self.model.with_body(goals, batch["body"]), boxes)
        states = self.model.fuse(told, tokens, second)

        bits = torch.arange(len(GOALS), device=images.device, dtype=torch.int16)[:, None, None]
        masks = (batch["classes"][:, None] >> bits & 1).float()
        cells = self.heads["classes"](tokens).transpose(1, 2).unflatten(2, (TOKEN_GRID, TOKEN_GRID))
        depth = functional.pixel_shuffle(self.heads["depth"](features)[:count], DEPTH_GRID // TOKEN_GRID)
        log_depth = (batch["depth"].float() - DEPTH_LEVEL_AT_1_M) / DEPTH_LEVELS_PER_LOG_M
        return {
            "detail": _mask_loss(self.heads["detail"](fine)[:count], masks),
            "classes": _mask_loss(functional.pixel_shuffle(cells, CLASS_GRID // TOKEN_GRID), masks),
            "depth": functional.l1_loss(depth[:, 0].float(), log_depth),
            "slots": _flag_loss(self.heads["slots"](goals).amax(1).float(), batch["slots"]).sum(1).mean(),
            "colour": _colour_loss(self.heads["colour"](states).float(), batch["colour"]),
            "meant": meant_loss(self.heads["is_meant"](states)[:, 0].float(), batch),
        } | _state_losses(self.heads["state"](states).float(), batch)


def learn_to_see(
    course: Course, budget: Budget, learning_rate: float, seed: int, workers: int, body: Embodiment | None
) -> dict[str, float]:
    seeing = Seeing(course.model)
    course.admit("glimpses", seeing)
    name = f"{seed}/{course.learned['glimpses']}/{ranks.rank()}"
    glimpses = Glimpses(name, NEW_GLIMPSES, course.model.config, body)
    batches = iter(
        DataLoader(
            glimpses, None, num_workers=workers, timeout=WORKER_DEADLINE_S, multiprocessing_context="spawn"
        )
    )
    store = Store(KEPT_GLIMPSES, best_device())
    descent = Descent(seeing, MixedOptimiser(seeing.taught, learning_rate), max_gradient_norm=1.0)

    def iterate() -> dict[str, float]:
        store.add(next(batches))
        return {"frames": NEW_GLIMPSES, **descent.step([store[torch.randint(len(store), (BATCH_GLIMPSES,))]])}

    return course.train("glimpses", descent, iterate, budget)


def meant_loss(log_odds: Tensor, batch: Frames) -> Tensor:
    """The question arises only where the category would do."""
    return functional.binary_cross_entropy_with_logits(log_odds, batch["is_meant"].float(), batch["can_stop"])


def _colour_loss(guess: Tensor, truth: Tensor) -> Tensor:
    """Nothing else needs a thing's colour, so the state would lack it when a sentence asks."""
    return ((guess - truth).abs().sum(1) * truth.any(1)).mean()


def _state_losses(outputs: Tensor, batch: Frames) -> dict[str, Tensor]:
    guess, truth = outputs[:, : rays.SENSED], batch["rays"][:, : rays.SENSED]
    errors = functional.smooth_l1_loss(guess, truth, reduction="none", beta=0.1)
    doors, flags = slice(rays.DOOR, rays.TARGET), slice(rays.TARGET, rays.SEEN)
    return {
        "rays": errors[:, : rays.DOOR].mean(),
        "doors": _flag_loss(guess[:, doors], truth[:, doors] > 0).mean(),
        "view": errors[:, rays.CAMERA : rays.ROOM].sum(1).mean()
        + 0.5 * functional.cross_entropy(guess[:, rays.ROOM :], truth[:, rays.ROOM :]),
        "target": 5 * _flag_loss(guess[:, flags], truth[:, flags]).mean()
        + _flag_loss(guess[:, rays.SEEN], truth[:, rays.SEEN]).mean()
        + (errors[:, rays.SEEN + 1 : rays.CAMERA].sum(1) * truth[:, rays.SEEN]).mean(),
        "stop": _flag_loss(outputs[:, CAN_STOP], batch["can_stop"]).mean(),
        "blocked": _flag_loss(outputs[:, IS_BLOCKED], batch["is_blocked"]).mean(),
    }


def _mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """A bed fills fifty cells and a mug one, and finding either matters as much."""
    errors = _flag_loss(logits.float(), masks).sum((2, 3))
    return (errors * (1 + masks.sum((2, 3))) ** -0.75).sum(1).mean()


def _flag_loss(logits: Tensor, flags: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, flags.to(logits.dtype), pos_weight=logits.new_full((), RARE_WEIGHT), reduction="none"
    )
