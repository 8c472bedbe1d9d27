"""Where a movable head points, and the glances that the guard asks of it."""

from dataclasses import dataclass

from ring.robots import Profile


@dataclass(frozen=True)
class Gaze:
    """Of the first camera."""

    pitch_down_deg: float
    left_deg: float = 0.0

    def tilted(self, down_deg: float) -> "Gaze":
        return Gaze(self.pitch_down_deg + down_deg, self.left_deg)

    def away_deg(self, other: "Gaze") -> float:
        return max(abs(self.pitch_down_deg - other.pitch_down_deg), abs(self.left_deg - other.left_deg))


@dataclass(frozen=True)
class Glance:
    """Where the guard wants the head. Without a gaze, it is the policy's again."""

    gaze: Gaze | None = None
    tilt_deg: float = 0.0  # how far below its resting pitch the policy wants it


DOWN, LEFT, RIGHT = Gaze(60), Gaze(55, 75), Gaze(55, -75)
AROUND = (LEFT, RIGHT, DOWN)


def has_head(profile: Profile) -> bool:
    """Whether a movable head carries one of the guard's depth cameras."""
    return profile.head is not None and any(sensor.camera == 0 for sensor in profile.guard.depth)
