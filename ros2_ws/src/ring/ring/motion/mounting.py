"""Which way is up for a gyro, judged by how it answers the wheels' turns."""

import math

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_TURNING_RAD_S = 0.05
_DOUBT_RAD, _VERDICT_RAD = math.radians(0.5), math.radians(4)  # of turning, before each can be had
_LEAST_RATIO, _MOST_RATIO = 0.5, 3.0  # of the gyro's turning to the wheels', for it to show the mounting
_WOBBLE_RAD, _WOBBLE_SHARE = math.radians(3), 0.05  # rotation about other axes that proves no tilt
_MEMORY_RAD = 4 * math.pi


class Mounting:
    """`up` is the unit vector, in the gyro's frame, about which the base turns anticlockwise.

    Its arrays are replaced and never modified, so a shallow copy is a snapshot.
    """

    def __init__(self, upside_down: bool) -> None:
        self._stated = self.up = np.array([0.0, 0.0, -1.0 if upside_down else 1.0])
        self._gyro_rad, self._wheels_rad = np.zeros(3), 0.0
        self._rest_rad_s, self._rest_samples = np.zeros(3), 0

    @property
    def is_credible(self) -> bool:
        """False while the gyro contradicts the wheels. To turn less than they do is not that: they slip."""
        if self._wheels_rad < _DOUBT_RAD or self._ratio < _LEAST_RATIO:
            return True
        return self._ratio < _MOST_RATIO and bool(
            self._gyro_rad @ self.up > _LEAST_RATIO * self._wheels_rad / 2
        )

    @property
    def warning(self) -> str:
        if self._wheels_rad >= _VERDICT_RAD and self._ratio < _LEAST_RATIO:
            return "the gyro turns less than half as far as the wheels: they are taken to be slipping"
        if self._wheels_rad >= _VERDICT_RAD and not self.is_credible:
            return "the gyro turns much further than the wheels, and is left out: is it in rad/s?"
        angle_deg = math.degrees(math.acos(np.clip(self.up @ self._stated, -1, 1)))
        if not angle_deg:
            return ""
        how = "upside down" if angle_deg > 170 else "on its side" if angle_deg > 80 else "at a tilt"
        return f"the gyro disagrees with the wheels as if mounted {how}, and is read that way"

    def add_rest(self, rates_rad_s: Vector) -> None:
        self._rest_samples += 1
        self._rest_rad_s = self._rest_rad_s + (rates_rad_s - self._rest_rad_s) / self._rest_samples

    def add_motion(self, rates_rad_s: Vector, wheels_rad_s: float, duration_s: float) -> float:
        """Returns how far the bias about `up` has changed, because `up` has."""
        if abs(wheels_rad_s) < _TURNING_RAD_S:
            return 0.0
        turned_rad = abs(wheels_rad_s) * duration_s
        kept = math.exp(-turned_rad / _MEMORY_RAD)
        felt_rad = (rates_rad_s - self._rest_rad_s) * math.copysign(duration_s, wheels_rad_s)
        self._gyro_rad = kept * self._gyro_rad + felt_rad
        self._wheels_rad = kept * self._wheels_rad + turned_rad
        before, length_rad = self.up, float(np.linalg.norm(self._gyro_rad))
        if self._wheels_rad >= _VERDICT_RAD and _LEAST_RATIO <= self._ratio < _MOST_RATIO:
            nearest = np.abs(self._gyro_rad).argmax()
            square = np.eye(3)[nearest] * np.sign(self._gyro_rad[nearest])
            is_square = (
                np.linalg.norm(np.cross(self._gyro_rad, square)) < _WOBBLE_RAD + _WOBBLE_SHARE * length_rad
            )
            self.up = square if is_square else self._gyro_rad / length_rad
        return float((self.up - before) @ self._rest_rad_s)

    @property
    def _ratio(self) -> float:
        return float(np.linalg.norm(self._gyro_rad)) / self._wheels_rad
