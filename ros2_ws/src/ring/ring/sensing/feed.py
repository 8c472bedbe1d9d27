"""One camera's frames, of which only a new, live and exposed one reaches the policy."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ring.errors import InputError
from ring.robots.profile import Camera, Profile
from ring.sensing.encodings import get_encoding
from ring.sensing.exposure import Exposure
from ring.sensing.freeze import FreezeDetector
from ring.sensing.images import Rgb, layout, upright_rgb
from ring.sensing.shutter import Shutter
from ring.sensing.stream import Stream

_ASPECT_TOLERANCE = 0.05
_FROZEN = "its picture is frozen, though its stamps go on: restart its driver"


class Feed:
    """A frame that cannot be used counts as silence in `stream`. Few frames need decoding."""

    def __init__(self, name: str, camera: Camera, profile: Profile) -> None:
        self.stream, self.shutter = Stream(name, profile.limits.silence_s), Shutter()
        self.freeze = FreezeDetector(profile.drive.rest_speed_m_s, profile.turn.rest_speed_rad_s)
        self.warning = ""
        self._camera, self._silence_s = camera, profile.limits.silence_s
        self._exposure, self._arrived_s = Exposure(), 0.0
        self._good_layout: tuple[Any, ...] = ()

    def offer(self, message: Any, stamp_s: float, clock_s: float, now_s: float) -> Rgb | None:
        """The upright image, if this is the frame that `shutter` waits for."""
        if now_s - self._arrived_s > self._silence_s:  # the camera may have started anew
            self._exposure.restart()
        self._arrived_s = now_s
        decode = cache(partial(upright_rgb, message, self._camera.turn_clockwise_deg))
        try:
            doubt = self.shutter.doubt(stamp_s, clock_s) or self._doubt_picture(message, stamp_s, decode)
        except InputError as error:
            doubt, self._good_layout = str(error), ()
        if doubt:
            self.stream.reject(doubt)
            return None
        self.stream.accept(now_s)
        if not self.shutter.wants(stamp_s):
            return None
        self.shutter.close()
        return decode()

    def _doubt_picture(self, message: Any, stamp_s: float, decode: Callable[[], Rgb]) -> str:
        if self.freeze.is_frozen(message.data, stamp_s, decode):
            return _FROZEN
        is_vouched_for = self._exposure.is_settled and layout(message) == self._good_layout
        if is_vouched_for and not self.shutter.wants(stamp_s):
            return ""
        self.warning, self._good_layout = self._aspect_warning(decode()), layout(message)
        if encoding_warning := get_encoding(message).warning:
            self.warning = "; ".join(filter(None, (f"{self.stream.name}: {encoding_warning}", self.warning)))
        return self._exposure.doubt(decode(), stamp_s)

    def _aspect_warning(self, upright: Rgb) -> str:
        height, width = upright.shape[:2]
        if self._camera.turn_clockwise_deg % 180:
            height, width = width, height
        if abs(width / height / self._camera.aspect - 1) <= _ASPECT_TOLERANCE:
            return ""
        return (
            f"{self.stream.name} sends {width}×{height}, an aspect ratio of {width / height:.2f} and not "
            f"the profile's {self._camera.aspect:.2f}, so its view may be cropped: set the camera's "
            f"aspect to {width / height:.2f}, or change the driver's image size (on a RealSense, with both "
            "rgb_camera.profile and rgb_camera.color_profile)"
        )
