"""The cameras in anyone's bag: which topics they are, and when each frame was taken."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ring.errors import InputError
from ring.motion.readings import seconds
from ring.recording.bag import Bag, Place, Record
from ring.recording.messages import COMPRESSED_IMAGE, IMAGE, ODOMETRY
from ring.recording.odometry import Journey
from ring.robots.profile import Camera
from ring.sensing.encodings import ImageKind, get_encoding
from ring.sensing.images import Rgb, upright_rgb

_SAME_CLOCK_S = 1.0  # more than a camera's latency
# An unsupported encoding ranks above grey: it may be the colour camera, and its error names it.
_CAMERA_KINDS = (ImageKind.COLOR, ImageKind.UNSUPPORTED, ImageKind.GRAY)


class CameraChoice(NamedTuple):
    """What the user said. Anything unsaid comes from the profile's cameras, or else from the bag."""

    topics: Sequence[str] = ()
    turn_clockwise_deg: int | None = None
    profile: Sequence[Camera] = ()


class Reel:
    """Where one camera's frames lie in the bag."""

    def __init__(self, bag: Bag, topic: str, turn_clockwise_deg: int) -> None:
        self.topic, self.warnings = topic, list[str]()
        self._bag, self._turn_clockwise_deg = bag, turn_clockwise_deg
        self._places: list[Place] = []
        self._clocks_s: list[tuple[float, float]] = []
        self._times_s, self._order = np.empty(0), np.empty(0, int)
        self._undecodable: dict[int, str] = {}

    def add(self, record: Record) -> None:
        if record.message.__msgtype__ in (IMAGE, COMPRESSED_IMAGE):
            if not self._places and (warning := get_encoding(record.message).warning):
                self.warnings.append(f"{self.topic}: {warning}")
            self._places.append(record.place)
            self._clocks_s.append((seconds(record.message.header.stamp), record.arrival_s))

    def put_in_order(self, journey: Journey | None) -> np.ndarray:
        """Each frame's time, on the journey's clock. By its stamp, if that can be believed."""
        if not self._places:
            raise self._bag.lacks(f"readable frame on {self.topic}")
        stamps_s, arrivals_s = np.array(self._clocks_s).T
        as_they_came_s = stamps_s[np.argsort(arrivals_s, kind="stable")]
        if overtaken := np.count_nonzero(np.diff(as_they_came_s) < 0):
            self.warnings.append(f"{self.topic}: frames whose stamps are out of order: {overtaken}")
        times_s = arrivals_s
        if journey is None:
            lags_s = arrivals_s - stamps_s
            if np.ptp(lags_s) < _SAME_CLOCK_S or (np.diff(as_they_came_s) > 0).all():
                times_s = stamps_s
        elif journey.shares_clock(stamps_s, arrivals_s, _SAME_CLOCK_S):
            times_s = journey.time_of_stamps(stamps_s)
        else:
            times_s = journey.time_of_arrivals(arrivals_s)
            self.warnings.append(
                f"{self.topic} is not stamped by the odometry's clock, so its frames go by when they arrived"
            )
        self._order = np.argsort(times_s, kind="stable")
        self._times_s = times_s[self._order]
        return self._times_s

    def nearest(self, time_s: float) -> list[tuple[float, int]]:
        """The times and numbers of the few frames around then, the nearest first."""
        after = int(np.searchsorted(self._times_s, time_s))
        around = range(max(after - 2, 0), min(after + 2, len(self._times_s)))
        return sorted(((float(self._times_s[n]), n) for n in around), key=lambda pair: abs(pair[0] - time_s))

    def frame(self, number: int) -> Rgb | None:
        try:
            return upright_rgb(
                self._bag.message_at(self._places[self._order[number]]), self._turn_clockwise_deg
            )
        except InputError as error:
            self._undecodable[number] = str(error)
            return None

    @property
    def losses(self) -> list[str]:
        reasons = [*self._undecodable.values()]
        return (
            [f"{self.topic}: frames that cannot be decoded: {len(reasons)} ({reasons[0]})"] if reasons else []
        )


def choose_cameras(bag: Bag, choice: CameraChoice) -> list[Reel]:
    images = bag.topics_of(IMAGE, COMPRESSED_IMAGE)
    if choice.topics:
        topics = [bag.choose(images, "camera", topic, "--camera") for topic in choice.topics]
    elif choice.profile:
        topics = [_of_profile(bag, images, camera) for camera in choice.profile]
    else:
        if not (likely := _find_camera_topics(bag, images)):
            also = "" if bag.topics_of(ODOMETRY) else f" and no odometry ({ODOMETRY})"
            raise bag.lacks(f"colour camera ({IMAGE} or CompressedImage){also}")
        topics = [bag.choose(likely, "camera", None, "--camera")]
    turns_deg = [camera.turn_clockwise_deg for camera in choice.profile] + [0, 0]
    return [
        Reel(bag, topic, turn_deg if choice.turn_clockwise_deg is None else choice.turn_clockwise_deg)
        for topic, turn_deg in zip(topics, turns_deg, strict=False)
    ]


def in_any_namespace(topics: Sequence[str], name: str) -> list[str]:
    """Those that a profile's name for a topic may stand for."""
    return [topic for topic in topics if f"/{topic}".endswith(f"/{name.lstrip('/')}")]


def _of_profile(bag: Bag, images: Sequence[str], camera: Camera) -> str:
    names = [name + ending for name in camera.topic for ending in ("", "/compressed")]
    fitting = next(filter(None, (in_any_namespace(images, name) for name in names)), [])
    if not fitting:
        raise bag.lacks(f"camera on {' or '.join(camera.topic)}, the robot's: name another with --camera")
    return bag.choose(fitting, "camera", None, "--camera")


def _find_camera_topics(bag: Bag, images: Sequence[str]) -> list[str]:
    """The topics of the best available `_CAMERA_KINDS` entry. Depth is never chosen."""
    topics_by_kind = defaultdict(list)
    for topic in images:
        message = bag.first(topic)
        is_image = getattr(message, "__msgtype__", "") in (IMAGE, COMPRESSED_IMAGE)
        topics_by_kind[get_encoding(message).kind if is_image else ImageKind.UNSUPPORTED].append(topic)
    return next((topics_by_kind[kind] for kind in _CAMERA_KINDS if kind in topics_by_kind), [])
