"""The dashboard's routes. Their docstrings and models are the OpenAPI description."""

import asyncio
import base64
import io
import math
import time
from dataclasses import asdict
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Path, Response
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from ring.mission.messages import Decided
from ring.mission.observation import Source, Target
from ring.mission.status import State, Status
from ring.motion.guard.overhead import Overhead
from ring.perception.detection import Detection
from ring.perception.drawing import draw_detections
from ring.policy import preprocess
from ring.policy.commands import MAX_GOAL_CHARACTERS, is_stop_command
from ring.web.limits import Refusal
from ring.web.problems import refusals
from ring.web.remote import Remote
from ring.web.watch import Level, Link, RobotWatch

_LEASE_ID_PATTERN = r"^[\w-]{1,64}$"


class StatusView(BaseModel):
    """As on /ring/status."""

    state: State
    search: int
    goal: str
    step: int
    action: str
    reason: str
    explanation: str = Field(description="Who chose the action, and why")
    searched_area_m2: float | None
    confidence: float | None = Field(description="Set once the detector has verified the arrival")
    position_m: tuple[float, float, float] | None


class DecisionView(BaseModel):
    search: int
    step: int
    action: str
    probabilities: dict[str, float]
    inference_s: float
    source: Source
    reason: str
    detections: list[Detection] | None = Field(description="Null where the detector skipped the frame")
    target: Target | None


class CameraView(BaseModel):
    revision: int = Field(description="Changes when the pictures do")
    search: int
    step: int
    cameras: int
    size_px: int


class BaseView(BaseModel):
    """The pivot, in metres from where ring started."""

    x: float
    y: float
    yaw_deg: float
    speed_m_s: float
    turn_deg_s: float
    age_s: float


class HealthView(BaseModel):
    node: str
    level: Level
    message: str
    figures: dict[str, float | None]


class RobotView(BaseModel):
    link: Link = Field(description="Unless it is live, all else is only the last that was heard")
    age_s: float | None = Field(description="Since ring's last sign of life")
    policy_fault: str = Field(description="Why the policy node cannot answer, if the watchdog knows")
    time_s: float = Field(description="This server's monotonic clock")
    stops: int = Field(description="How many this server has been asked for")
    status: StatusView | None
    decision: DecisionView | None
    camera: CameraView | None
    base: BaseView | None
    path: list[tuple[float, float]] = Field(description="Of the latest search")
    footprint: list[tuple[float, float]] = Field(description="The body's corners, from the pivot")
    map_revision: int | None
    search_map_revision: int | None
    map_age_s: float | None
    health: list[HealthView]
    scene_description: str = Field(description="Which objects the demo's house has; otherwise empty")


class MapView(BaseModel):
    corner_m: tuple[float, float] = Field(description="The outer corner of the first cell")
    cell_m: float
    width: int
    height: int
    cells: str = Field(
        description="Base64 of a byte a cell, in rows up y: 255 unseen, 0 floor, 99 drop, 100 obstacle"
    )


class NewGoal(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: str = Field(max_length=MAX_GOAL_CHARACTERS, examples=["find a mug"])
    stops: int | None = Field(
        None, description="As last read. The goal is then refused if a stop overtakes it on the network"
    )
    sent_s: float | None = Field(
        None,
        allow_inf_nan=False,
        description="The last `time_s` read, plus the time since. ring then counts the network's delay too",
    )
    lease_id: str | None = Field(
        None,
        pattern=_LEASE_ID_PATTERN,
        description="Any unique value. The search then ends 4 s after the last renewal of that lease",
    )


class GoalResponse(StatusView):
    outcome: Literal["started", "already_running", "stopped"]


class Stopped(BaseModel):
    confirmed: Literal[True]


def _step_of(decision: Decided) -> dict[str, int]:
    return {"search": decision.capture.search, "step": decision.capture.step + 1}


def _view(watch: RobotWatch, stops: int, now_s: float) -> RobotView:
    status, decision, view, base = watch.status, watch.decision, watch.view, watch.base
    return RobotView.model_validate(
        {
            "link": watch.link(now_s),
            "age_s": now_s - watch.health_s if watch.health else None,
            "policy_fault": watch.get_policy_fault(now_s),
            "time_s": now_s,
            "stops": stops,
            "status": status and asdict(status),
            "decision": decision and asdict(decision) | _step_of(decision),
            "camera": view
            and _step_of(view.decision)
            | {"revision": view.revision, "cameras": len(view.frames), "size_px": view.decision.image_size},
            "base": base
            and BaseView(
                x=base.pose.x,
                y=base.pose.y,
                yaw_deg=math.degrees(base.pose.yaw),
                speed_m_s=base.velocity.forward_m_s,
                turn_deg_s=math.degrees(base.velocity.turn_rad_s),
                age_s=now_s - watch.base_s,
            ),
            "path": watch.path,
            "footprint": watch.footprint,
            "map_revision": watch.overhead and watch.overhead_revision,
            "search_map_revision": watch.search_map and watch.search_map_revision,
            "map_age_s": watch.overhead and now_s - watch.overhead_s,
            "health": [node._asdict() for node in watch.health],
            "scene_description": watch.scene_description,
        }
    )


def _encode_map(grid: Overhead) -> MapView:
    height, width = grid.cells.shape
    cells = base64.b64encode(grid.cells.tobytes()).decode()
    return MapView(corner_m=grid.corner_m, cell_m=grid.cell_m, width=width, height=height, cells=cells)


def robot_routes(remote: Remote) -> APIRouter:
    router, watch = APIRouter(prefix="/robot", tags=["robot"]), remote.watch

    @lru_cache(maxsize=2)  # so that a second page costs nothing
    def picture(revision: int, camera: int) -> bytes:
        if not ((view := watch.view) and 0 <= camera < len(view.frames)):
            raise Refusal(404, "There is no picture from that camera. One comes with each decision.")
        rgb, decision = view.frames[camera](), view.decision
        detections = decision.detections if camera == 0 else None
        if detections and decision.resize == "pad":  # padding would shift the boxes
            draw_detections(image := Image.fromarray(rgb), detections)
            rgb = np.asarray(image)
        square = Image.fromarray(preprocess.resize(rgb, decision.image_size, decision.resize))
        if detections and decision.resize == "stretch":  # stretching would distort the labels
            draw_detections(square, detections)
        square.save(file := io.BytesIO(), "PNG", compress_level=1)
        return file.getvalue()

    @router.get("")
    async def read_robot() -> RobotView:
        """All that the dashboard shows. Pictures and the map come only while this is asked every second."""
        watch.watched_s = time.monotonic()
        return _view(watch, remote.stops, time.monotonic())

    @router.get(
        "/cameras/{camera}",
        response_class=Response,
        responses={200: {"content": {"image/png": {}}}, **refusals({404: "There is none yet"})},
    )
    async def read_camera(camera: int) -> Response:
        """The policy's input at the latest decision, with the detector's boxes. Camera 0 faces forward."""
        revision = view.revision if (view := watch.view) else 0
        return Response(await asyncio.to_thread(picture, revision, camera), media_type="image/png")

    @router.get("/map", responses=refusals({404: "There is none yet, or this is a dry run"}))
    async def read_map() -> MapView:
        """What the guard remembers around the robot."""
        if (overhead := watch.overhead) is None:
            raise Refusal(404, "The guard has sent no map.")
        return _encode_map(overhead)

    @router.get("/search-map", responses=refusals({404: "The latest search has none"}))
    async def read_search_map() -> MapView:
        """All that the supervisor has mapped in the latest search."""
        if (search_map := watch.search_map) is None:
            raise Refusal(404, "The supervisor has sent no map.")
        return _encode_map(search_map)

    @router.post(
        "/goal",
        responses=refusals(
            {
                409: "ring is starting, the goal arrived late, or a stop came first",
                422: "The policy cannot know that goal",
                503: "ring is not answering",
                504: "ring did not reply, and the goal was withdrawn",
            }
        ),
    )
    async def send_goal(request: NewGoal) -> GoalResponse:
        """Start a search, in place of a running one with another goal. A stop command stops the robot."""
        text = " ".join(request.goal.split())
        if is_stop_command(text):
            await remote.stop()
            return GoalResponse(**asdict(watch.status or Status()), outcome="stopped")
        if not (text and text.isprintable()):
            raise Refusal(422, "The goal must be readable text, such as 'find a mug'.")
        reply = await remote.start(text, request.stops, request.lease_id or "", request.sent_s)
        outcome: Literal["already_running", "started"] = "already_running" if reply.is_repeat else "started"
        return GoalResponse(**asdict(reply.status), outcome=outcome)

    @router.post("/leases/{lease_id}", status_code=204)
    async def renew_lease(lease_id: Annotated[str, Path(pattern=_LEASE_ID_PATTERN)]) -> None:
        """Keep alive the search that was started with this `lease_id`. Call it twice a second."""
        remote.renew_lease(lease_id)

    @router.post("/stop", responses=refusals({504: "ring did not confirm it: the robot may be moving"}))
    async def stop_robot() -> Stopped:
        """Stop now, and cancel the search. It is never queued or rate limited."""
        await remote.stop()
        return Stopped(confirmed=True)

    return router
