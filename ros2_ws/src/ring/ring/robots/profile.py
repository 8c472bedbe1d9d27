"""Everything ring knows about one robot. Topics without a leading slash follow the namespace."""

import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from ring.robots.fields import Offset, Positive, QuarterTurnDegrees, Section, Serial, Size, Topic, Topics
from ring.robots.guard import GuardSettings
from ring.robots.parts import Arm, Contacts, Head


class Body(Section):
    width_m: Size
    length_m: Size
    height_m: Size
    pivot_ahead_m: float = 0.0  # of the centre
    shape: Literal["box", "round"] = "box"  # of the footprint; a round one has the diameter width_m

    @model_validator(mode="after")
    def _check_diameter(self) -> "Body":
        if self.shape == "round" and self.width_m != self.length_m:
            raise ValueError("a round body needs width_m equal to length_m: set both, or set shape to box")
        return self

    @model_validator(mode="after")
    def _check_pivot(self) -> "Body":
        if abs(self.pivot_ahead_m) > self.length_m / 2:
            raise ValueError("pivot_ahead_m lies outside the body: measure it in metres, from the centre")
        return self


class Camera(Section):
    topic: Topics  # of several, the first that has a publisher
    turn_clockwise_deg: QuarterTurnDegrees = 0  # what makes the driver's image upright
    height_m: Size
    pitch_down_deg: Annotated[float, Field(ge=-90, le=90)]
    vertical_fov_deg: Annotated[float, Field(ge=10, lt=180)]  # of the upright image
    ahead_m: Offset = 0.0  # of the body's centre
    yaw_deg: float = 0.0
    aspect: Positive = 16 / 9  # width over height, as the driver should send it
    serial: Serial = ""  # of a RealSense that ring opens itself, and publishes on the first `topic`


class Gyro(Section):
    topic: Topic
    upside_down: bool = False  # its z axis points at the floor


class Base(Section):
    vendor: Literal["generic", "stretch"] = "generic"
    velocity_topic: Topic
    velocity_type: Literal["Twist", "TwistStamped"] = "Twist"
    odometry_topic: Topic
    frame: Topic = "base_link"  # the driver's, at the pivot
    frame_height_m: float = 0.0  # above the floor
    gyro: Gyro | None = None
    contacts: Contacts | None = None
    reverse_advice: str = ""  # given when the base does not back up
    latency_s: Annotated[float, Field(ge=0, le=0.5)] = 0.1  # from a command to its trace in the odometry


class Drive(Section):
    max_speed_m_s: Annotated[float, Field(gt=0, le=0.5)] = (
        0.25  # a slow walk; 0.2 m steps gain little from more
    )
    min_speed_m_s: Positive = 0.01  # the slowest command that the base obeys
    acceleration_m_s2: Annotated[float, Field(gt=0, le=3)]  # no more than the base can brake at
    max_sideways_m_s: Annotated[float, Field(ge=0, le=0.2)] = 0.0  # for legs, to cancel their drift
    rest_speed_m_s: Annotated[float, Field(gt=0, le=0.1)] = 0.005  # anything slower counts as standing
    chain_steps: bool = True  # false takes every frame at rest, for a camera that blurs

    @model_validator(mode="after")
    def _check_order(self) -> "Drive":
        if self.min_speed_m_s > self.max_speed_m_s:
            raise ValueError("min_speed_m_s is above max_speed_m_s: lower the one or raise the other")
        return self


class Turn(Section):
    max_speed_rad_s: Annotated[float, Field(gt=0, le=math.pi / 2)] = 0.6
    min_speed_rad_s: Positive = 0.03
    acceleration_rad_s2: Annotated[float, Field(gt=0, le=10)]
    rest_speed_rad_s: Annotated[float, Field(gt=0, le=0.3)] = 0.02

    @model_validator(mode="after")
    def _check_order(self) -> "Turn":
        if self.min_speed_rad_s > self.max_speed_rad_s:
            raise ValueError("min_speed_rad_s is above max_speed_rad_s: lower the one or raise the other")
        return self


class Limits(Section):
    # A sensor or node that is quiet for this long stops the robot, so zero goes out within half a second.
    silence_s: Annotated[float, Field(ge=0.1, le=10)] = 0.35
    decision_s: Positive = 20.0  # a slow CPU needs about a second for each image
    search_s: Positive = 1800.0
    blocked_steps: Annotated[int, Field(ge=1)] = 10  # in a row, before giving up


class Profile(Section):
    body: Body
    base: Base
    drive: Drive
    turn: Turn
    cameras: Annotated[tuple[Camera, ...], Field(min_length=1, max_length=2)]
    head: Head | None = None
    arm: Arm | None = None
    limits: Limits = Limits()
    guard: GuardSettings = GuardSettings()

    @model_validator(mode="after")
    def _check_depth_cameras(self) -> "Profile":
        if any(sensor.camera >= len(self.cameras) for sensor in self.guard.depth):
            raise ValueError(f"guard.depth names a camera past the last, which is {len(self.cameras) - 1}")
        return self
