"""A film of a search: the camera's view with the detector's boxes, beside the house and the robot's map."""

import io
import math
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import imageio_ffmpeg
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ring.motion.pose import Pose
from ring.perception.detection import Detection
from ring.perception.drawing import draw_detections
from ring_sim.robot.trial import Trial
from ring_sim.task import Task
from ring_sim.topdown import TopDown

_PANEL, _MARGIN, _CAPTION, _FOOTER = 480, 16, 48, 40  # pixels
_FPS, _MOST_FRAMES, _HOLD_S = 20, 600, 2
_BACKGROUND, _INK = (24, 26, 32), (235, 235, 240)
_SAME_VIEW_M, _SAME_VIEW_RAD = 0.1, math.radians(2)

T = TypeVar("T")


class Film:
    """The view is rendered again from the true poses, larger than the policy saw it."""

    def __init__(self, task: Task) -> None:
        self._task, self._map = task, TopDown(task.scene, _PANEL)
        self._font, self._small_font = ImageFont.load_default(22), ImageFont.load_default(16)
        self._cameras = [camera.resized(_PANEL) for camera in task.embodiment.cameras]
        self._view_width = max(camera.size[0] for camera in self._cameras)
        self._view_width += self._view_width % 2  # H.264 wants even sides
        self.size = self._view_width + _PANEL + 3 * _MARGIN, _PANEL + _CAPTION + _FOOTER

    def write(self, path: Path, trial: Trial, ending: str) -> None:
        frames = imageio_ffmpeg.write_frames(
            str(path.resolve()),
            self.size,
            fps=_FPS,
            macro_block_size=2,
            output_params=["-preset", "veryfast"],
        )
        count = len(trial.track)
        with closing(frames):
            frames.send(None)
            for index in range(0, count, max(2, -(-count // _MOST_FRAMES))):
                frames.send(self._draw_frame(trial, index).tobytes())
            last = self._draw_frame(trial, count - 1, ending).tobytes()
            for _ in range(_HOLD_S * _FPS):
                frames.send(last)

    def _draw_frame(self, trial: Trial, index: int, ending: str = "") -> Image.Image:
        task, frame, truth = self._task, Image.new("RGB", self.size, _BACKGROUND), trial.track[index]
        time_s = math.inf if ending else truth.time_s
        status = _get_latest(trial.log, time_s) or trial.log[0][1]
        decision, slot = trial.decided.get(status.step), (self._view_width, _PANEL // len(self._cameras))
        for row, camera in enumerate(self._cameras):
            view = Image.fromarray(task.scene.render_rgb(camera, truth.pose))
            if row == 0 and ending and trial.target_jpeg:
                view = Image.open(io.BytesIO(trial.target_jpeg))
            elif row == 0:
                draw_detections(view, _get_visible_detections(trial, status.step, truth.pose))
            frame.paste(ImageOps.pad(view, slot, color=_BACKGROUND), (_MARGIN, _CAPTION + row * slot[1]))
        path = [earlier.pose for earlier in trial.track[: index + 1]]
        house = self._map.draw(path, task.targets.tolist(), task.embodiment)
        target_m = decision.target.position_m if decision and decision.target else None
        self._map.draw_findings(house, task.start, _get_latest(trial.maps, time_s), target_m)
        frame.paste(
            ImageOps.pad(house, (_PANEL, _PANEL), color=_BACKGROUND), (slot[0] + 2 * _MARGIN, _CAPTION)
        )
        pen = ImageDraw.Draw(frame)
        caption = ending or (f"step {status.step}: {status.action}" if status.step else "")
        detail = (status.reason or status.explanation).replace("m²", "square meters")  # not in the font
        pen.text((_MARGIN, _CAPTION / 2), f'"{status.goal}"', _INK, self._font, anchor="lm")
        pen.text((self.size[0] - _MARGIN, _CAPTION / 2), caption, _INK, self._font, anchor="rm")
        pen.text((_MARGIN, self.size[1] - _FOOTER / 2), detail, _INK, self._small_font, anchor="lm")
        return frame


def _get_latest(entries: Sequence[tuple[float, T]], time_s: float) -> T | None:
    index = bisect_right(entries, time_s, key=lambda entry: entry[0])
    return entries[index - 1][1] if index else None


def _get_visible_detections(trial: Trial, step: int, pose: Pose) -> Sequence[Detection]:
    """Those of the decision just made or being made, while the robot is still where its frame was taken."""
    for decision in (trial.decided.get(step + 1), trial.decided.get(step)):
        if decision and decision.detections:
            taken = min(trial.track, key=lambda truth: abs(truth.time_s - decision.frame_s))
            moved = pose.relative_to(taken.pose)
            if math.hypot(moved.x, moved.y) < _SAME_VIEW_M and abs(moved.yaw) < _SAME_VIEW_RAD:
                return decision.detections
    return ()
