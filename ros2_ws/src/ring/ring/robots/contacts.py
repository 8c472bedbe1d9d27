"""What a base's bumper, cliff and wheel-drop sensors say. Their events report changes only."""

import posixpath
from typing import Any

_BUMP = "the bumper is pressed: move the robot clear"
_CLIFF = "a cliff sensor sees no floor: move the robot away from the edge"
_WHEEL_DROP = "a wheel has dropped: set the robot on level floor"
_WHEEL_STALL = "a wheel has stalled or dropped: free it, and set the robot on level floor"

# HazardDetection's other types are the reverse limit and proximity, which only block a step.
# Its definition calls type 3 a stall, but iRobot's documentation shows it for a lifted robot's wheels.
_CREATE_3_HAZARDS = {1: _BUMP, 2: _CLIFF, 3: _WHEEL_STALL, 4: _WHEEL_DROP}
CREATE_3_TYPE = "irobot_create_msgs/msg/HazardDetectionVector"

# Each topic's message type, the field that tells its sensors apart, and what state 1 means.
KOBUKI_EVENTS = {
    "bumper": ("kobuki_ros_interfaces/msg/BumperEvent", "bumper", _BUMP),
    "cliff": ("kobuki_ros_interfaces/msg/CliffEvent", "sensor", _CLIFF),
    "wheel_drop": ("kobuki_ros_interfaces/msg/WheelDropEvent", "wheel", _WHEEL_DROP),
}
KOBUKI_STATE_TYPE = "kobuki_ros_interfaces/msg/SensorState"  # has a bit mask named after each event


def list_create3_topics(topic: str) -> tuple[str, str]:
    """A TurtleBot 4 moves its base into a hidden namespace, and by default does not republish the hazards."""
    namespace, name = posixpath.split(topic)
    return topic, posixpath.join(namespace, "_do_not_use", name)


class ContactState:
    def __init__(self) -> None:
        self._active: dict[object, str] = {}

    @property
    def problem(self) -> str:
        return next(filter(None, self._active.values()), "")

    def hear_create3(self, message: Any) -> None:
        self._active = {hazard.type: _CREATE_3_HAZARDS.get(hazard.type, "") for hazard in message.detections}

    def hear_kobuki(self, event: str, message: Any) -> None:
        _, sensor, meaning = KOBUKI_EVENTS[event]
        self._active[event, getattr(message, sensor)] = meaning if message.state else ""

    def update_kobuki_state(self, message: Any) -> None:
        """The periodic `sensors/core` also shows a contact whose event was lost, or came before start-up."""
        self._active = {
            event: meaning for event, (_, _, meaning) in KOBUKI_EVENTS.items() if getattr(message, event)
        }
