"""A walk with the phone assistant, saved as a folder of photos with a note of what was asked."""

import errno
import io
import os
from datetime import datetime
from pathlib import Path
from typing import Literal

from PIL import Image
from pydantic import Field, ValidationError

from ring.errors import InputError
from ring.files import replacing
from ring.policy.bundle import locate
from ring.recording.folders import folder_name, has_room, new_folder
from ring.recording.layout import Note
from ring.sensing.images import Rgb

NOTE_FILE = "walk.json"
_MAX_NOTE_BYTES = 1 << 16


class WalkNote(Note):
    format_version: Literal[1] = 1
    goal: str
    seed: int = Field(ge=0)
    policy: str  # sim, official or a folder
    detector: str = "none"  # default, none or a directory


def read_walk_note(folder: Path) -> WalkNote | None:
    path = folder / NOTE_FILE
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return WalkNote.model_validate_json(file.read(_MAX_NOTE_BYTES))
    except ValidationError:
        raise InputError(f"{path} is damaged, or from a newer ring: delete it, and give --goal") from None


def encode_saved_photo(image: Rgb) -> bytes:
    """Encode `image` as PNG, so that replay is exact and no metadata, such as a GPS position, is stored."""
    Image.fromarray(image).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


class WalkWriter:
    """Writes the output of `encode_saved_photo`. The first photo creates the directory. Raises OSError."""

    def __init__(self, parent: Path, goal: str, seed: int, policy: str, detector: str) -> None:
        name = policy if policy in ("sim", "official") else str(locate(policy).resolve())
        if detector not in ("default", "none"):
            detector = str(Path(detector).expanduser().resolve())
        self._note = WalkNote(goal=goal, seed=seed, policy=name, detector=detector)
        self._wanted = parent / folder_name(datetime.now().astimezone(), "walk", goal)
        self._photos: list[Path] = []
        self.folder: Path | None = None

    def add(self, photo: bytes) -> None:
        if self.folder is None:
            folder = new_folder(self._wanted)
            (folder / NOTE_FILE).write_text(self._note.model_dump_json(indent=2) + "\n", encoding="utf-8")
            self.folder = folder
        if not has_room(self.folder, len(photo)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        with replacing(path := self.folder / f"{len(self._photos) + 1:03}.png") as draft:
            draft.write_bytes(photo)
        self._photos.append(path)

    def remove_last(self) -> None:
        self._photos[-1].unlink(missing_ok=True)
        self._photos.pop()
