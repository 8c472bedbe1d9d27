"""Who has sent goals to an earlier run. A DDS publisher keeps its identity for as long as it lives."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)

_FOLDER = "ring/goal_publishers_v1"  # an empty file for each, named by its identity in hex
_KEPT = 200


class GoalPublishers:
    def __init__(self) -> None:
        self._folder = Path(os.environ.get("ROS_HOME") or "~/.ros", _FOLDER).expanduser()
        self._present: set[str] = set()
        self._remembered: set[str] = set()
        self.has_one_left = False
        self._earlier: set[str] = set()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            files = sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime)
            self._earlier = {file.name for file in files}
            for file in files[_KEPT:]:
                file.unlink(missing_ok=True)
        except OSError as error:
            log.warning("cannot recall who sent goals to earlier runs: %s", error)

    def see(self, identities: Iterable[str]) -> bool:
        """Take those now connected. True if one that sent goals to this run or an earlier one is new."""
        before, self._present = self._present, set(identities)
        self.has_one_left |= bool(before - self._present)
        return bool((self._present - before) & (self._earlier | self._remembered))

    def remember(self) -> None:
        """A goal has come. rclpy does not say from whom, so it counts against all that are connected."""
        new, self._remembered = self._present - self._remembered, self._remembered | self._present
        try:
            for identity in new:
                (self._folder / identity).touch()
        except OSError as error:
            log.warning("cannot note who sent this goal, for the next run: %s", error)
