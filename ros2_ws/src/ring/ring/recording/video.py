"""A video file, as one frame every so often."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import imageio_ffmpeg
import numpy as np

from ring.recording.footage import Footage, Moment
from ring.sensing.encodings import MAX_SIDE_PX
from ring.sensing.images import Rgb

# Containers only: a playlist could name other files, or other computers.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,h264,hevc,mjpeg"
_FRAME_LINE = re.compile(rb"\[Parsed_showinfo.*\[info\] n:.* pts_time:(-?[0-9][-+.e0-9]*)")
_ERROR_LINE = re.compile(rb"(?:\[[^]]*\] )*\[(?:error|fatal)\] (.+)")


class Video(Footage):
    """ffmpeg turns it as its metadata says, and leaves RGB to the frames that are used."""

    KIND = "video"

    def __init__(self, path: Path, every_s: float) -> None:
        super().__init__()
        self._path, self._every_s = path, every_s

    def moments(self) -> Iterator[tuple[Moment, list[Rgb]]]:
        frame_count = 0
        with (
            NamedTemporaryFile(prefix="ring-") as log,
            Path(log.name).open("rb") as log_reader,
            subprocess.Popen(self._build_command(), stdout=subprocess.PIPE, stderr=log) as ffmpeg,
        ):
            assert ffmpeg.stdout
            try:
                while (rgb := _next_frame(ffmpeg.stdout)) is not None:
                    frame_count += 1
                    match = _find_line(log_reader, _FRAME_LINE)  # logged before the frame is written
                    yield Moment(frame_count, time_s=float(match[1]) if match else None), [rgb]
            finally:
                ffmpeg.kill()
            log_reader.seek(0)
            if match := _find_line(log_reader, _ERROR_LINE):
                how = (
                    f"is damaged, and gave {frame_count} frames"
                    if frame_count
                    else "is no bag, photo or video that can be read"
                )
                error_text = match[1][:300].decode(errors="replace").strip()
                self._warnings.append(f"{self._path.name} {how} (ffmpeg: {error_text})")

    def _build_command(self) -> list[str]:
        """Selects one frame per period. The fps filter would buffer copies to fill a timestamp gap."""
        period, last_period = (
            f"floor(({time}+0.0001)/{self._every_s:f})" for time in ("t", "prev_selected_t")
        )
        return [
            *(imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-nostats", "-loglevel", "level+info"),
            *("-max_pixels", str(MAX_SIDE_PX**2), "-format_whitelist", _CONTAINERS),
            *("-i", f"file:{self._path}", "-map", "0:v:0", "-fps_mode", "passthrough"),
            *("-vf", f"select='not(eq({period},{last_period}))',showinfo=checksum=0,setpts=N/TB"),
            *("-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-"),
        ]


def _find_line(stream: IO[bytes], pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
    return next(filter(None, map(pattern.match, stream)), None)


def _next_frame(stream: IO[bytes]) -> Rgb | None:
    """A PPM is three lines and then its pixels."""
    _, size, end = (stream.readline() for _ in range(3))
    if not end:
        return None
    width, height = map(int, size.split())
    pixels = np.frombuffer(stream.read(3 * width * height), np.uint8)
    return pixels.reshape(height, width, 3) if pixels.size == 3 * width * height else None
