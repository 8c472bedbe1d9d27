"""What Stretch's driver says of itself."""

from ring.sensing.stream import Stream

RUNSTOPPED = "runstopped"
_MODES_WE_MAY_LEAVE = ("navigation", "position", "trajectory", "gamepad")
_RELEASE = (
    "Stretch is runstopped: once it is safe, hold its runstop button for two seconds, "
    'or run `ros2 service call /runstop std_srvs/srv/SetBool "data: false"`'
)
_HOME = (
    "Stretch is not homed: clear its arm's reach "
    "and run `ros2 service call /home_the_robot std_srvs/srv/Trigger`"
)


class StretchState:
    """ring never homes Stretch or releases its runstop: both can move it towards a person."""

    def __init__(self, silence_s: float) -> None:
        names = ("is_runstopped", "mode", "is_homed")
        self._streams = {name: Stream(f"Stretch's /{name}", silence_s) for name in names}
        self._values: dict[str, str | bool] = {}

    def hear(self, topic: str, value: str | bool, now_s: float) -> None:
        self._streams[topic].accept(now_s)
        self._values[topic] = value

    def checks(self, now_s: float) -> dict[str, str]:
        """Each check's name, and its problem or nothing."""
        for stream in self._streams.values():
            if silence := stream.problem(now_s):
                return {"stretch_driver": f"{silence}: check that stretch_driver.launch.py is running"}
        mode = self._values["mode"]
        is_busy = mode not in (*_MODES_WE_MAY_LEAVE, RUNSTOPPED)
        return {
            "stretch_driver": "",
            "runstop": _RELEASE if self._values["is_runstopped"] or mode == RUNSTOPPED else "",
            "mode": f"Stretch is busy {mode}: wait until it has finished" if is_busy else "",
            "homing": "" if self._values["is_homed"] else _HOME,
        }
