"""The assistant's routes. Their docstrings and models are the OpenAPI description."""

import secrets
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from ring.mission.observation import Source, Target
from ring.policy.goals import MAX_GOAL_CHARACTERS
from ring.recording.photos import MAX_PIXELS
from ring.web.access import address_of
from ring.web.guide import MAX_WEBP_PIXELS
from ring.web.limits import Refusal
from ring.web.problems import refusals
from ring.web.walks import Step, Walk, Walks, WalkState
from ring.web.wording import describe_target, get_instruction

_PHOTO_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": "The photo's file as the whole body, not a form: JPEG, HEIC, PNG, WebP, TIFF or BMP",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_GONE = "The walk no longer exists. `detail` gives the reason"

StepNumber = Annotated[int, Path(description="Steps count from 1")]
PhotoId = Annotated[
    str | None, Query(max_length=64, description="Any unique text. It is returned with the resulting step")
]


class Assistant(BaseModel):
    goals: list[str] = Field(description="What the policy was trained to find")
    goal_kinds: list[str] = Field(description="The kinds of goal that it takes, such as object or room")
    any_text: bool = Field(description="Whether it takes other goals too")
    has_detector: bool = Field(description="It verifies arrivals, and takes any object as a goal")
    is_sim: bool = Field(description="It is the sim bundle, which has never seen a real room")
    max_steps: int
    max_goal_characters: int
    max_photo_bytes: int
    max_photo_pixels: int
    max_webp_pixels: int
    idle_s: float = Field(description="A walk expires after this long without a request")


class NewWalk(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: str = Field(max_length=MAX_GOAL_CHARACTERS, examples=["find a mug"])
    seed: int = Field(
        default_factory=lambda: secrets.randbits(32),
        ge=0,
        lt=2**32,
        description="Seeds the sampling, as in ring replay. Random by default",
    )
    save: bool = Field(False, description="Keep the photos on the server, for ring replay")


class TargetResponse(BaseModel):
    phrase: str
    description: str = Field(description="Its direction, in words for a person")
    confidence: float
    is_confirmed: bool = Field(description="The previous photo or the policy agrees with this detection")
    box: tuple[float, float, float, float] = Field(description="Left, top, right and bottom, from 0 to 1")
    bearing_deg: float = Field(description="To the left of straight ahead")
    range_m: float = Field(description="A rough estimate, from the size of the box")


class StepView(BaseModel):
    step: int
    action: str = Field(description="The supervisor's decision, or give_up")
    instruction: str = Field(description="The action, in words for a person")
    source: Source = Field(description="Which part of the supervisor chose the action")
    reason: str
    verified: bool = Field(description="The action is done, and the detector confirms the arrival")
    target: TargetResponse | None = Field(description="The goal, if it was detected in this photo")
    proposed_action: str | None = Field(description="The policy's, sampled from `probabilities`")
    probabilities: dict[str, float] = Field(description="The policy's. Empty if `has_policy` is false")
    inference_s: float
    photo_id: str | None = Field(description="As sent with the photo that this step is for")


class WalkView(BaseModel):
    id: str = Field(description="A secret: whoever has it and a token has the walk")
    goal: str = Field(description="As it was encoded")
    seed: int
    has_policy: bool = Field(description="False if only the detector takes the goal")
    state: WalkState
    max_steps: int
    steps: list[StepView]
    is_busy: bool = Field(description="A photo or an undo is in progress, so `steps` may still change")
    save: bool
    saved_as: str | None = Field(
        description="Its folder's name in the server's --record-dir, once it has one"
    )
    saved_path: str | None = Field(description="The absolute path for ring replay, while it holds a photo")


def _build_target_response(target: Target) -> TargetResponse:
    return TargetResponse(description=describe_target(target), **asdict(target))


def _build_step_response(number: int, step: Step) -> StepView:
    decision = step.decision
    return StepView(
        step=number,
        action=decision.action,
        instruction=get_instruction(decision),
        source=decision.source,
        reason=decision.reason,
        verified=decision.is_verified,
        target=_build_target_response(decision.target) if decision.target else None,
        proposed_action=decision.proposed_action,
        probabilities=decision.probabilities,
        inference_s=step.inference_s,
        photo_id=step.photo_id,
    )


def _view(walk: Walk) -> WalkView:
    steps = [_build_step_response(number, step) for number, step in enumerate(walk.steps, 1)]
    directory = walk.writer.folder if walk.writer else None
    return WalkView(
        id=walk.id,
        goal=walk.goal,
        seed=walk.seed,
        has_policy=walk.has_policy,
        state=walk.state,
        max_steps=walk.max_steps,
        steps=steps,
        is_busy=walk.is_busy,
        save=walk.writer is not None,
        saved_as=directory.name if directory else None,
        saved_path=str(directory.absolute()) if directory and steps else None,
    )


def assistant_routes(walks: Walks) -> APIRouter:
    router = APIRouter(tags=["assistant"])

    @router.get("/assistant")
    async def describe_assistant() -> Assistant:
        """What the policy can look for, and the limits."""
        return Assistant(
            goals=list(walks.worker.manifest.goals),
            goal_kinds=list(walks.worker.manifest.goal_kinds),
            any_text=walks.worker.manifest.any_text,
            has_detector=walks.worker.detector != "none",
            is_sim=walks.worker.bundle == "sim",
            max_steps=walks.max_steps,
            max_goal_characters=MAX_GOAL_CHARACTERS,
            max_photo_bytes=walks.limits.photo_bytes,
            max_photo_pixels=MAX_PIXELS,
            max_webp_pixels=MAX_WEBP_PIXELS,
            idle_s=walks.limits.idle_s,
        )

    @router.post("/walks", status_code=201, responses=refusals({422: "The policy cannot know that goal"}))
    async def start_walk(wanted: NewWalk, request: Request) -> WalkView:
        """Begin an episode. Send its first photo next."""
        return _view(await walks.start(wanted.goal, wanted.seed, wanted.save, address_of(request.scope)))

    @router.get("/walks/{walk_id}", responses=refusals({404: _GONE}))
    async def read_walk(walk_id: str) -> WalkView:
        """The walk so far. After a lost response, wait until `is_busy` is false, then compare `photo_id`."""
        return _view(walks.get(walk_id))

    @router.put(
        "/walks/{walk_id}/steps/{number}",
        openapi_extra=_PHOTO_BODY,
        responses=refusals(
            {
                404: _GONE,
                408: "The upload was too slow",
                409: "That is not the next step, the walk is over, or it is busy with a photo",
                413: "Too many bytes or pixels",
                415: "Not a photo",
                422: "A damaged or truncated photo",
                507: "The photo could not be saved",
            }
        ),
    )
    async def take_step(
        walk_id: str, number: StepNumber, request: Request, photo_id: PhotoId = None
    ) -> WalkView:
        """Show the policy a photo. The last of `steps` is what to do. A refused photo changes nothing."""
        walk = walks.get(walk_id)
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise Refusal(415, "Send the photo's file as the whole body, not in a form.")
        try:
            await walks.step(walk, number, request.body, photo_id)
        except ClientDisconnect:
            raise Refusal(400, "The upload was broken off.") from None
        return _view(walk)

    @router.get(
        "/walks/{walk_id}/steps/{number}/photo",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}} | refusals({404: "No such walk, or no photo"}),
    )
    async def read_photo(walk_id: str, number: StepNumber) -> Response:
        """The upright, reduced photo that `target.box` refers to. Only the last step's is kept, in memory."""
        walk = walks.get(walk_id)
        if walk.preview is None or number != len(walk.steps):
            raise Refusal(404, f"Step {number} has no photo: only the last one is kept, if it has a target.")
        return Response(walk.preview, media_type="image/jpeg")

    @router.delete(
        "/walks/{walk_id}/steps/{number}", responses=refusals({404: _GONE, 409: "That is not the last step"})
    )
    async def undo_step(walk_id: str, number: StepNumber) -> WalkView:
        """Take back the last step, and delete its photo if it was saved."""
        await walks.undo(walk := walks.get(walk_id), number)
        return _view(walk)

    @router.delete("/walks/{walk_id}", status_code=204, responses=refusals({404: _GONE, 409: "It is busy"}))
    async def end_walk(walk_id: str) -> None:
        """Free the walk's place. What was saved stays."""
        walks.end(walks.get(walk_id))

    return router
