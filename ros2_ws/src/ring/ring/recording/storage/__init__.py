"""The files that bags are made of, read so that damage costs only what it touches.

The readers of `rosbags` and `mcap` need a whole file, and give up at the first fault.
"""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import zstandard

from ring.errors import InputError, RingError
from ring.recording.progress import progress_bar
from ring.recording.storage.base import ZSTD_MAGIC, Storage
from ring.recording.storage.budget import ReadBudget
from ring.recording.storage.mcap_file import McapFile
from ring.recording.storage.ros1_file import Ros1File
from ring.recording.storage.sqlite_file import SqliteFile

_FORMATS = (McapFile, Ros1File, SqliteFile)
_MAGIC_BYTES = 16


def is_storage(path: Path) -> bool:
    return _magic(path).startswith((ZSTD_MAGIC, *(kind.MAGIC for kind in _FORMATS)))


def open_storage(path: Path, cleanup: ExitStack, budget: ReadBudget) -> Storage:
    """Goes by what the file holds, whatever its name."""
    losses = []
    if _magic(path).startswith(ZSTD_MAGIC):
        folder = cleanup.enter_context(TemporaryDirectory(prefix="ring-"))
        path, packed = Path(folder, path.name), path
        losses = _unpack(packed, path, budget)
    magic = _magic(path)
    for kind in _FORMATS:
        if magic.startswith(kind.MAGIC):
            storage: Storage = cleanup.enter_context(closing(kind(path, budget)))
            storage.losses.update(dict.fromkeys(losses))
            storage.survey()
            return storage
    raise InputError(f"{path.name} is {'not an MCAP, SQLite or ROS 1 file' if magic else 'empty'}")


def _magic(path: Path) -> bytes:
    try:
        if not path.is_file():  # reading a pipe would wait for ever
            raise InputError(f"{path} is not a file")
        with path.open("rb") as file:
            return file.read(_MAGIC_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _unpack(packed: Path, target: Path, budget: ReadBudget) -> list[str]:
    """rosbag2's `--compression-mode file`, which cannot be read in place. Returns what was lost."""
    try:
        with (
            packed.open("rb") as source,
            target.open("wb") as sink,
            progress_bar(f"unpacking {packed.name}", os.fstat(source.fileno()).st_size, "B") as bar,
        ):
            for block in zstandard.ZstdDecompressor().read_to_iter(source):
                budget.charge(len(block))
                sink.write(block)
                bar.update(source.tell() - bar.n)
    except zstandard.ZstdError as error:
        return [f"{packed.name} could be unpacked only in part ({error})"]
    except OSError as error:
        raise RingError(
            f"cannot unpack {packed} in {gettempdir()}: {error.strerror}. Set TMPDIR to a folder with room"
        ) from None
    return []
