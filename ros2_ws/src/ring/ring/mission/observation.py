"""The supervisor's input and output for one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ring.motion.guard import Guard
from ring.motion.guard.mounts import Mount
from ring.motion.guard.overhead import Overhead
from ring.motion.pose import Pose
from ring.perception.detection import Box, Detection
from ring.sensing.ranges import DepthImage, Scan

RgbImage = NDArray[np.uint8]
GIVE_UP = "give_up"  # ends a search without success; no policy has it, and no base receives it
Source = Literal["policy", "explorer", "verifier"]
_MAX_AHEAD_DEG = 45.0


@dataclass(frozen=True)
class RangeSnapshot:
    """The guard's state between two steps. Each reading has its mount and the base's pose at its stamp."""

    pose: Pose  # at which the next step starts
    local_map: Overhead
    blocked_motions: Mapping[str, str]  # the guard's reason for each motion that it would refuse at `pose`
    depth: Sequence[tuple[DepthImage, Mount, Pose]] = ()
    scans: Sequence[tuple[Scan, Mount, Pose]] = ()


def capture_ranges(guard: Guard, pose: Pose, blocked_motions: Mapping[str, str]) -> RangeSnapshot | None:
    """None until the guard has used a reading, and always on a robot that drives unguarded."""
    depth, scans = tuple(filter(None, guard.latest_depth)), tuple(filter(None, guard.latest_scans))
    local_map = guard.overhead() if depth or scans else None
    return RangeSnapshot(pose, local_map, blocked_motions, depth, scans) if local_map else None


@dataclass(frozen=True)
class Observation:
    """Without `ranges`, as on a phone, the supervisor has no map and steers by the detector's boxes alone."""

    images: Sequence[RgbImage]  # upright, the forward camera's first
    ranges: RangeSnapshot | None = None
    image_pose: Pose | None = None  # of the base at the first image's stamp; by default `ranges.pose`
    tilt_deg: float = 0.0  # of the first camera, below its resting pitch
    previous_action: str | None = None  # what was really done, if that was not the last decision
    was_blocked: bool = False  # the previous action did not complete
    detector_image: RgbImage | None = (
        None  # the first image at a higher resolution, if the policy's is reduced
    )


@dataclass(frozen=True)
class Target:
    """The object that is being approached, or has been reached."""

    phrase: str
    is_confirmed: bool
    confidence: float
    position_m: tuple[float, float, float] | None  # in the odometry frame; None without a range reading
    range_m: float  # from the body's center, or estimated from the box
    bearing_deg: float  # to the left of ahead
    start_distance_m: float | None  # in a straight line from where the search began
    box: Box  # in `Supervisor.target_image`

    @property
    def detection(self) -> Detection:
        return Detection(self.phrase, self.confidence, self.box)

    def describe_location(self) -> str:
        """As in 'the sofa 1.1 m ahead, 6.4 m from the start'."""
        side = "to the left" if self.bearing_deg > 0 else "to the right"
        direction = side if abs(self.bearing_deg) > _MAX_AHEAD_DEG else "ahead"
        text = f"the {self.phrase} {'' if self.position_m else 'about '}{self.range_m:.1f} m {direction}"
        if self.start_distance_m is None:
            return text
        return f"{text}, {self.start_distance_m:.1f} m from the start"


@dataclass(frozen=True)
class SupervisorDecision:
    action: str
    source: Source
    reason: str
    proposed_action: str | None = None  # the policy's
    probabilities: dict[str, float] = field(default_factory=dict)  # the policy's
    detections: tuple[Detection, ...] | None = None  # accepted in the first image; None if it was skipped
    target: Target | None = None
    searched_area_m2: float | None = None

    @property
    def explanation(self) -> str:
        return f"{self.source}: {self.reason}"

    @property
    def is_verified(self) -> bool:
        return self.action == "done" and self.source == "verifier"
