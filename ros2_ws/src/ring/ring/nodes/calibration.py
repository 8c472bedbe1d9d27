"""Gathers what `ring calibrate` measures. It publishes no velocity: the running ring does the driving."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image

from ring.errors import RingError
from ring.mission.messages import Capture, Drill, StepResult
from ring.mission.status import State, Status
from ring.motion.pose import Pose
from ring.motion.state import BaseState
from ring.nodes import convert, topics
from ring.nodes.camera import subscribe_to_images
from ring.nodes.client import EVERY_STATUS, SearchClient
from ring.sensing.images import info_topic

_PATIENCE_S = 10.0
_ODOMETRY_GAP_S = 0.2


class Calibrator(SearchClient):
    def images(self, names: Sequence[str], count: int) -> tuple[list[Any], CameraInfo]:
        """From the first of the topics that has a publisher."""
        images: list[Any] = []
        infos: list[CameraInfo] = []
        found: list[str] = []

        def keep(image: Any) -> None:
            if len(images) < count:
                images.append(image)

        def connect() -> bool:
            found[:] = filter(None, found or [subscribe_to_images(self, names, keep)])
            return bool(found)

        self._require(
            connect,
            f"nothing publishes images on {' or '.join(map(self.resolve_topic_name, names))}: start the "
            "camera's driver, or ring with dry_run where ring opens the camera itself",
        )
        self.create_subscription(CameraInfo, info_topic(found[0]), infos.append, topics.SENSOR)
        self._require(lambda: len(images) == count, f"too few images came from {found[0]}")
        self._require(lambda: infos, f"nothing came from {info_topic(found[0])}")
        return images, infos[-1]

    def drill(self, actions: Sequence[str]) -> "DrillRecord":
        """Has ring take these steps as a search, under its guard and with all its ways of stopping."""
        record = DrillRecord()
        topics.frames(0).subscribe(self, record.frames.append, EVERY_STATUS)
        topics.STEP_RESULT.subscribe(self, record.results.append, EVERY_STATUS)
        topics.ODOMETRY.subscribe(
            self, lambda message: record.track.append(convert.base_state(message)), QoSProfile(depth=1000)
        )
        if self.wait(lambda: self._latest, 2.0) and self._latest and self._latest.state is State.RUNNING:
            raise RingError("a search is running: let it end, or stop it")
        # Each node finds us in its own time, and steps taken before that would go unheard.
        heard: set[str] = set()
        topics.HEALTH.subscribe(self, lambda beat: heard.add(beat.node))
        self.wait(
            lambda: not self._latest or (record.track and heard >= {"camera", "controller"}), _PATIENCE_S
        )
        record.status = self.search("", drill=Drill(tuple(actions)))
        self.wait(lambda: record.is_whole, 2.0)  # each topic travels by itself
        return record

    def _require(self, is_met: Callable[[], object], complaint: str) -> None:
        if not self.wait(is_met, _PATIENCE_S):
            raise KeyboardInterrupt if self._signals.received else RingError(complaint)


class DrillRecord:
    """What was heard, which includes the last word of any earlier search."""

    def __init__(self) -> None:
        self.status = Status()
        self.frames: list[Image] = []
        self.results: list[StepResult] = []
        self.track: list[BaseState] = []

    @property
    def steps(self) -> list[StepResult]:
        return [
            each for each in self.results if each.order.search == self.status.search and each.order.action
        ]

    @property
    def frame_after(self) -> dict[int, Image]:
        """By step. The one after step 0 shows the start."""
        steps = {Capture(self.status.search, step).label: step for step in range(self.status.step + 1)}
        return {steps[each.header.frame_id]: each for each in self.frames if each.header.frame_id in steps}

    @property
    def is_whole(self) -> bool:
        last = self.frame_after.get(self.status.step - 1)
        return bool(last and self.track and self.track[-1].stamp_s >= convert.seconds(last.header.stamp))

    def odometry_at(self, frame: Image) -> Pose:
        """The last pose before the frame, which the next step cannot have disturbed."""
        taken_s = convert.seconds(frame.header.stamp)
        poses = [state.pose for state in self.track if -1e-6 <= taken_s - state.stamp_s <= _ODOMETRY_GAP_S]
        if not poses:
            raise RingError("the odometry had a gap")
        return poses[-1]
