"""The `guard` section of a profile: the range sensors, and how close the body may come to what they see."""

from typing import Annotated

from pydantic import Field, model_validator

from ring.robots.fields import Offset, Positive, Section, Size, Topics

_FieldOfView = Annotated[float, Field(gt=0, lt=180)]
_Bearing = Annotated[float, Field(ge=-360, le=360)]

NO_RANGE_SENSOR = (
    "the profile names no range sensor, so nothing would stop the robot before an obstacle or a drop: "
    "add guard.depth or guard.lasers, or set guard.drive_unguarded to true"
)


class DepthSensor(Section):
    """The depth stream of one of the profile's cameras. Its `camera_info` must lie beside it."""

    topic: Topics  # of several, the first that has a publisher
    camera: Annotated[int, Field(ge=0)] = 0  # the index in `cameras` whose mounting it shares
    # A few centimetres matter here. On a head, the camera swings round the tilt axis.
    ahead_m: Offset | None = None  # that axis, from the body's centre; by default, the camera's `ahead_m`
    lever_m: Offset = 0.0  # from the axis to the lens
    left_m: Offset = 0.0  # of the line of gaze: a RealSense measures from its left imager
    # Only for the blind zones and the placement advice: the guard itself goes by `camera_info`.
    fov_deg: tuple[_FieldOfView, _FieldOfView] = (87, 58)  # across and down the driver's image
    min_range_m: Positive = 0.2  # a hole in the depth may be an object nearer than this


class Laser(Section):
    topic: Topics
    height_m: Size
    ahead_m: Offset = 0.0  # of the body's centre
    left_m: Offset = 0.0
    yaw_deg: float = 0.0
    upside_down: bool = False
    blind_deg: tuple[tuple[_Bearing, _Bearing], ...] = ()  # from and to, anticlockwise, in the scan's angles


class GuardSettings(Section):
    depth: tuple[DepthSensor, ...] = ()
    lasers: tuple[Laser, ...] = ()
    drive_unguarded: bool = False  # turns the guard off, whatever sensors are listed
    # A doorway 10 cm wider than the body leaves 5 cm a side, of which noise and a crooked step take the rest.
    margin_m: Annotated[float, Field(ge=0.01, le=0.5)] = 0.02
    # The odometry's error over one metre, which grows as the root of the distance. So does the margin to
    # an obstacle that is only remembered.
    drift_m: Annotated[float, Field(ge=0, le=0.1)] = 0.007
    # How far it may reverse onto unseen floor, where a laser shows free space and it can only reverse.
    unseen_reverse_m: Annotated[float, Field(ge=0, le=0.5)] = 0.25
    # The free floor about the body that the user guarantees at the start of every search. It is not checked.
    start_clearance_m: Annotated[float, Field(ge=0, le=1)] = 0.0
    has_tail_wheel: bool = False  # so that the ground which the rear sweeps in a turn counts as driven

    @property
    def refusal(self) -> str:
        """Why a robot with these settings must not drive, or empty."""
        return "" if self.depth or self.lasers or self.drive_unguarded else NO_RANGE_SENSOR

    @model_validator(mode="after")
    def _check_cameras(self) -> "GuardSettings":
        if len({sensor.camera for sensor in self.depth}) < len(self.depth):
            raise ValueError("two depth sensors name the same camera: give each its own index as `camera`")
        return self
