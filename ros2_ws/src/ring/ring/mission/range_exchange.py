"""The range data for one step: the policy node's request, the controller's response and its binary form."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from ring.errors import InputError
from ring.mission.messages import Capture
from ring.mission.observation import Observation, RangeSnapshot, RgbImage, capture_ranges
from ring.motion.guard import Pilot
from ring.motion.guard.mounts import Mount
from ring.motion.guard.overhead import Overhead
from ring.motion.guard.track import Track
from ring.motion.pose import Pose
from ring.motion.state import BaseState
from ring.sensing.ranges import DepthImage, Scan

# The base and the head have been still for this long before a frame that follows a turn or a tilt.
MAX_DEPTH_LAG_S = 0.1
_CELL_DTYPE, _RANGE_DTYPE = np.dtype("i1"), np.dtype("<f4")


@dataclass(frozen=True)
class RangeRequest:
    capture: Capture
    frame_stamp_s: float  # of the first camera's frame


@dataclass(frozen=True)
class RangeResponse:
    """The fields of an `Observation` that only the controller knows."""

    capture: Capture
    ranges: RangeSnapshot | None = None
    image_pose: Pose | None = None
    tilt_deg: float = 0.0

    def build_observation(self, images: Sequence[RgbImage], was_blocked: bool) -> Observation:
        return Observation(images, self.ranges, self.image_pose, self.tilt_deg, was_blocked=was_blocked)


class RangeResponder:
    """Answers a request once every depth camera has a reading at most `MAX_DEPTH_LAG_S` before the frame."""

    def __init__(self, pilot: Pilot, is_guarded: bool, publish: Callable[[RangeResponse], None]) -> None:
        self._pilot, self._is_guarded, self._publish = pilot, is_guarded, publish
        self._poses = Track()
        self._request: RangeRequest | None = None

    def on_request(self, request: RangeRequest) -> None:
        self._request = request
        self._respond_if_ready()

    def on_state(self, state: BaseState) -> None:
        """Call it after the pilot has been updated with `state`."""
        self._poses.add(state)
        self._respond_if_ready()

    def _respond_if_ready(self) -> None:
        if (request := self._request) is None or (state := self._poses.newest) is None:
            return
        pilot, min_stamp_s = self._pilot, request.frame_stamp_s - MAX_DEPTH_LAG_S
        depth = pilot.guard.latest_depth if self._is_guarded else ()
        if state.stamp_s < min_stamp_s or not all(item and item[0].stamp_s >= min_stamp_s for item in depth):
            return
        self._request = None
        ranges = capture_ranges(pilot.guard, pilot.rolling_goal or state.pose, pilot.check_motions())
        image_pose = self._poses.pose_at(request.frame_stamp_s)
        self._publish(RangeResponse(request.capture, ranges, image_pose, pilot.glance.tilt_deg))


class _Schema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


_Size = Annotated[int, Field(gt=0)]


class _Reading(_Schema):
    shape: tuple[_Size] | tuple[_Size, _Size]
    scalars: dict[str, float]  # the other fields of a `DepthImage` or a `Scan`
    mount: Mount
    pose: Pose


class _Snapshot(_Schema):
    pose: Pose
    corner_m: tuple[float, float]
    cell_m: float
    shape: tuple[_Size, _Size]
    blocked_motions: dict[str, str]
    depth: list[_Reading]
    scans: list[_Reading]


class _Header(_Schema):
    search: int
    step: int
    image_pose: Pose | None
    tilt_deg: float
    snapshot: _Snapshot | None


def encode_response(response: RangeResponse) -> bytes:
    """One line of JSON, then the local map as int8, and each depth image and scan as float32.

    Recordings store this format.
    """
    snapshot, buffers = None, []

    def encode_reading(reading: DepthImage | Scan, mount: Mount, pose: Pose) -> _Reading:
        scalars = reading._asdict()
        array = scalars.pop(reading._fields[1])
        buffers.append(array.astype(_RANGE_DTYPE).tobytes())
        return _Reading(shape=array.shape, scalars=scalars, mount=mount, pose=pose)

    if ranges := response.ranges:
        corner_m, cell_m, cells = ranges.local_map
        buffers.append(cells.astype(_CELL_DTYPE).tobytes())
        snapshot = _Snapshot(
            pose=ranges.pose,
            corner_m=corner_m,
            cell_m=cell_m,
            shape=cells.shape,
            blocked_motions=dict(ranges.blocked_motions),
            depth=[encode_reading(*reading) for reading in ranges.depth],
            scans=[encode_reading(*reading) for reading in ranges.scans],
        )
    header = _Header(
        search=response.capture.search,
        step=response.capture.step,
        image_pose=response.image_pose,
        tilt_deg=response.tilt_deg,
        snapshot=snapshot,
    )
    return b"".join([header.model_dump_json().encode(), b"\n", *buffers])


def decode_response(data: bytes) -> RangeResponse:
    """Raises InputError if `data` is not an output of `encode_response`."""
    line, _, payload = data.partition(b"\n")
    offset = 0

    def read_array(shape: tuple[int, ...], dtype: "np.dtype[Any]") -> NDArray[Any]:
        nonlocal offset
        array = np.frombuffer(payload, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array.copy()  # aligned and writable

    def decode_readings(reading_type: Any, readings: list[_Reading]) -> list[tuple[Any, Mount, Pose]]:
        field = reading_type._fields[1]
        return [
            (reading_type(**{field: read_array(shape, _RANGE_DTYPE)}, **scalars), mount, pose)
            for (_, shape), (_, scalars), (_, mount), (_, pose) in readings
        ]

    try:
        header, ranges = _Header.model_validate_json(line), None
        if snapshot := header.snapshot:
            ranges = RangeSnapshot(
                snapshot.pose,
                Overhead(snapshot.corner_m, snapshot.cell_m, read_array(snapshot.shape, _CELL_DTYPE)),
                snapshot.blocked_motions,
                decode_readings(DepthImage, snapshot.depth),
                decode_readings(Scan, snapshot.scans),
            )
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"the range snapshot is corrupt: {error}") from error
    return RangeResponse(Capture(header.search, header.step), ranges, header.image_pose, header.tilt_deg)
