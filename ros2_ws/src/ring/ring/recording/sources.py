"""Works out what a path holds: a recording, someone's bag, photos or a video."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ring.errors import InputError
from ring.recording.bag import bags_in, contents, describe_skipped_entries, is_bag, open_bag
from ring.recording.cameras import CameraChoice
from ring.recording.drive import Drive, MotionChoice
from ring.recording.footage import Footage
from ring.recording.photos import SUFFIXES, Photos, is_photo
from ring.recording.replay import OwnFootage
from ring.recording.search import RecordedSearch, is_ours
from ring.recording.storage import is_storage
from ring.recording.video import Video
from ring.recording.walk import NOTE_FILE


@contextmanager
def open_footage(
    path: Path, cameras: CameraChoice, motion: MotionChoice, every_s: float
) -> Iterator[Footage]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir() and not is_bag(path):
        if photos := [file for file in contents(path) if is_photo(file)]:
            used = [*photos, path / NOTE_FILE]
            yield Photos(photos, describe_skipped_entries(path, used, "not named as a photo"))
            return
        if not bags_in(path):
            raise InputError(f"{path} holds no bag (.mcap, .db3, .bag) and no photos ({', '.join(SUFFIXES)})")
    if path.is_dir() or is_bag(path) or is_storage(path):
        with open_bag(path) as bag:
            yield OwnFootage(RecordedSearch(bag)) if is_ours(bag) else Drive(bag, cameras, motion, every_s)
    else:
        yield Photos([path]) if is_photo(path) else Video(path, every_s)
