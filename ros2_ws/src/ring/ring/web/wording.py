"""The supervisor's decisions, in words for a person who holds the camera."""

import math

from ring.mission.observation import GIVE_UP, SupervisorDecision, Target
from ring.motion.actions import DONE, MOTIONS, SUBTASK_DONE

_AHEAD_DEG = 6.0  # a smaller bearing is reported as straight ahead
_STILL = {
    DONE: "It may be here. The policy thinks so, but no detector has checked.",
    GIVE_UP: "Not found. It is not in view from here, so start again from another spot.",
    SUBTASK_DONE: "This room is done. Stay where you are, and take another photo.",
    "look_up": "Tilt the phone up. Stay where you are.",
    "look_down": "Tilt the phone down. Stay where you are.",
}


def get_instruction(decision: SupervisorDecision) -> str:
    if decision.is_verified:
        return "You have arrived. The detector confirms it."
    return instruction_for(decision.action)


def describe_target(target: Target) -> str:
    side, bearing_deg = "left" if target.bearing_deg > 0 else "right", abs(target.bearing_deg)
    direction = "straight ahead" if bearing_deg < _AHEAD_DEG else f"{bearing_deg:.0f} degrees to your {side}"
    return f"{'In view' if target.is_confirmed else 'Possibly in view'}: {target.phrase}, {direction}."


def instruction_for(action: str) -> str:
    """Two sentences: what to do, then how much."""
    if action not in MOTIONS:
        return _STILL.get(action, "Stay where you are. Take another photo.")
    forward_m, turn_rad = MOTIONS[action]
    if forward_m > 0:
        return f"Step forward. One small step, about {100 * forward_m:.0f} cm."
    if forward_m < 0:
        return f"Step back. Check behind you, then about {-100 * forward_m:.0f} cm."
    side, degrees = "left" if turn_rad > 0 else "right", round(abs(math.degrees(turn_rad)))
    if action.endswith("_small"):
        return f"Turn slightly {side}. Only about {degrees} degrees."
    return f"Turn {side}. On the spot, about {degrees} degrees."
