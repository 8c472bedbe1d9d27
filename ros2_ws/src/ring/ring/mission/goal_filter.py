"""Tells new goals from repeats: `ros2 topic pub` sends its message every second."""

REPEAT_WINDOW_S = 3.0
_DEAF_S = 1.5  # without a call: this process was stalled, and cannot know what was repeated meanwhile


class GoalFilter:
    """A text is a repeat until it has gone unheard for the window.

    A publisher left over from before a restart must not set the robot off. So a goal that comes in the
    first window, or as such a publisher connects, is held for one window, and passes only if not repeated.
    """

    def __init__(self, started_s: float) -> None:
        self._awake_s = started_s
        self._starting_until_s = self._wary_until_s = started_s + REPEAT_WINDOW_S
        self._heard_s: dict[str, float] = {}
        self._held = self._dropped = ""

    @property
    def note(self) -> str:
        """What has become of the latest goal, if it was held and has started nothing."""
        if self._held:
            return (
                f"holding the goal {self._held!r} for a moment, in case it is left over from an earlier run"
            )
        return self._dropped

    @property
    def held_goal(self) -> str:
        return self._held

    def clear(self) -> None:
        """Discard the held goal and the note."""
        self._held = self._dropped = ""

    def is_new(self, text: str, now_s: float) -> bool:
        self._wake(now_s)
        self._heard_s = {old: at for old, at in self._heard_s.items() if now_s - at < REPEAT_WINDOW_S}
        is_repeat = text in self._heard_s
        self._heard_s[text] = now_s
        if is_repeat:
            if text == self._held:
                self.drop_held("it repeats, and may be left over from an earlier run. Stop its publisher")
            return False
        self._held, self._dropped = text if now_s < self._wary_until_s else "", ""
        return not self._held

    def is_starting(self, now_s: float) -> bool:
        return now_s < self._starting_until_s

    def expect_leftover(self, now_s: float) -> None:
        """A publisher that has sent goals before has just connected, however late."""
        self._wary_until_s = now_s + REPEAT_WINDOW_S
        if self.is_starting(now_s):
            self._starting_until_s = self._wary_until_s

    def release(self, now_s: float) -> str:
        """The held goal, once, when it has proved to be no repeat. Call this several times a second."""
        self._wake(now_s)
        if not self._held or now_s - self._heard_s.get(self._held, 0.0) < REPEAT_WINDOW_S:
            return ""
        goal, self._held = self._held, ""
        return goal

    def drop_held(self, why: str) -> None:
        if self._held:
            self._held, self._dropped = "", f"dropped the goal {self._held!r}: {why}"

    def _wake(self, now_s: float) -> None:
        deaf_s, self._awake_s = now_s - self._awake_s, now_s
        if deaf_s > _DEAF_S:
            self._wary_until_s = now_s + REPEAT_WINDOW_S
            if self._held:
                self._heard_s[self._held] = now_s
