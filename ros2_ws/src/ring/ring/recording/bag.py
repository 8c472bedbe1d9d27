"""A ROS 1 or ROS 2 bag, whole or not: its topics, its messages, and what has been lost of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import yaml

from ring.bounded_yaml import BoundedComposer
from ring.errors import InputError
from ring.recording.decoding import deserialize_message
from ring.recording.progress import progress_bar
from ring.recording.storage import open_storage
from ring.recording.storage.base import ZSTD_MAGIC, Address, Storage, Stored
from ring.recording.storage.budget import ReadBudget, ReadLimitError
from ring.recording.storage.chunked import unpacked

METADATA_FILE = "metadata.yaml"
_STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd?|\.active)?", re.IGNORECASE)
_SYSTEM_FILE_NAME = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|lost\+found")
_PART_NUMBER = re.compile(r"_([0-9]+)(\.[a-z]\w+)+$", re.IGNORECASE)
_LARGEST_METADATA_BYTES = 4 << 20

Place = tuple[int, Address]  # a message's file, and its address there


class _MetadataLoader(BoundedComposer, yaml.BaseLoader):
    MAX_EXPANDED_SIZE = _LARGEST_METADATA_BYTES


class Record(NamedTuple):
    topic: str
    arrival_s: float  # by the recorder's clock
    message: Any  # an image's pixels are not decoded
    place: Place


class Bag:
    def __init__(
        self, path: Path, files: Sequence[Storage], losses: Sequence[str], budget: ReadBudget
    ) -> None:
        self.path, self._files, self._losses, self._budget = path, files, losses, budget
        self._fetched_index = 0
        self._undecodable: Counter[str] = Counter()  # by topic, the most that one pass has met
        self._counts: Counter[tuple[str, str]] = Counter()
        for file in files:
            for channel, count in file.counts.items():
                self._counts[channel.topic, channel.message_type] += count

    @property
    def losses(self) -> list[str]:
        """The damage that has been met so far."""
        return [
            *self._losses,
            *(loss for file in self._files for loss in file.losses),
            *(
                f"{topic}: messages that cannot be decoded: {count}"
                for topic, count in self._undecodable.items()
            ),
        ]

    def topics_of(self, *message_types: str) -> list[str]:
        """Those that hold a message."""
        return sorted(
            {topic for (topic, kind), count in self._counts.items() if kind in message_types and count}
        )

    def lacks(self, what: str) -> InputError:
        held = (
            f"{topic} ({kind}, {count} messages)" for (topic, kind), count in sorted(self._counts.items())
        )
        sentences = [f"{self.path} has no {what}", f"Its topics: {', '.join(held) or 'none'}"]
        return InputError(". ".join(sentences + self.losses))

    def choose(self, fitting: Sequence[str], what: str, wanted: str | None, option: str) -> str:
        """The `wanted` topic, or else the only one that fits. `option` is how the user names one."""
        found = [name for name in fitting if wanted is None or name.lstrip("/") == wanted.lstrip("/")]
        if len(found) > 1:
            raise InputError(f"{self.path} has several {what} topics; pick with {option}: {', '.join(found)}")
        if not found:
            raise self.lacks(f"{what} messages" + ("" if wanted is None else f" on {wanted}"))
        return found[0]

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order of the files, which need not be that of time."""
        behind_bytes, error_counts = 0, Counter[str]()
        with progress_bar("reading", sum(file.size_bytes for file in self._files), "B") as bar:

            def show(position_bytes: int) -> None:
                bar.update(behind_bytes + position_bytes - bar.n)

            for index, file in enumerate(self._files):
                for stored in file.messages(topics, show):
                    topic, place = stored.channel.topic, (index, stored.address)
                    try:
                        message = _decode_message(stored, self._budget)
                    except ReadLimitError:
                        raise
                    except Exception:  # a parser that is fed any bytes at all can raise anything
                        error_counts[topic] += 1
                        self._undecodable[topic] = max(self._undecodable[topic], error_counts[topic])
                    else:
                        yield Record(topic, stored.arrival_ns * 1e-9, message, place)
                file.release()
                behind_bytes += file.size_bytes

    def first(self, topic: str) -> Any:
        """That topic's first message, or None."""
        return next((record.message for record in self.records({topic})), None)

    def message_at(self, place: Place) -> Any:
        index, address = place
        if index != self._fetched_index:  # or a bag of many files would keep a chunk of each
            self._files[self._fetched_index].release()
        self._fetched_index = index
        try:
            return _decode_message(self._files[index].fetch(address), None)
        except Exception:  # in a corrupt SQLite file, a lookup can miss a row that a scan has found
            raise InputError(f"{self._files[index].name} is corrupt at that message") from None


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """`path` is a .bag, .mcap or .db3 file, a folder of them, or a rosbag2 folder's metadata.yaml."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.name == METADATA_FILE:
        path = path.parent
    parts, losses = [path], list[str]()
    if path.is_dir():
        parts, losses = _parts(path)
        losses += describe_skipped_entries(path, _list_bag_entries(path), "not part of the bag")
    budget = ReadBudget(path, sum(part.stat().st_size for part in parts if part.is_file()))
    with ExitStack() as cleanup:
        files = []
        for part in parts:
            try:
                files.append(open_storage(part, cleanup, budget))
            except ReadLimitError:
                raise
            except InputError as error:
                losses.append(str(error))
        if not files:
            raise InputError(f"{path} cannot be read as a bag: {'; '.join(losses)}")
        yield Bag(path, files, losses, budget)


def is_bag(path: Path) -> bool:
    """By names alone."""
    if path.is_dir():
        return bool(_storage_files(path))  # not by metadata.yaml, which photos may have too
    return path.name == METADATA_FILE or bool(_STORAGE_NAME.fullmatch(path.name))


def bags_in(folder: Path) -> list[Path]:
    """The folders and bare files directly inside it that are bags."""
    return [path for path in contents(folder) if path.name != METADATA_FILE and _may_be_bag(path)]


def unrelated_files(folder: Path) -> list[Path]:
    """A folder's bag files, unless metadata or their numbering (x_0, x_1) makes them parts of one bag."""
    files = _storage_files(folder)
    numbers = {found[1] for file in files if (found := _PART_NUMBER.search(file.name))}
    return [] if (folder / METADATA_FILE).is_file() or len(files) in (1, len(numbers)) else files


def contents(folder: Path) -> list[Path]:
    """What is not hidden, in the order that people count: 9 before 10."""
    try:
        return _in_order(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def describe_skipped_entries(directory: Path, used: Iterable[Path], reason: str) -> list[str]:
    """A warning that names every entry of `directory` outside `used`, or no warning if there is none."""
    skipped = _in_order(set(directory.iterdir()).difference(used))
    names = [path.name for path in skipped if not _is_system_entry(path)]
    return [f"skipped in {directory}, {reason}: {', '.join(names)}"] if names else []


def _is_system_entry(path: Path) -> bool:
    return bool(_SYSTEM_FILE_NAME.fullmatch(path.name)) or (path.name.startswith(".") and path.is_dir())


def _list_bag_entries(directory: Path) -> list[Path]:
    """The storage files, with their compressed copies, SQLite's logs and the metadata."""
    endings = ("", ".zstd", ".zst", "-wal", "-shm", "-journal")
    files = [path.with_name(path.name + ending) for path in _storage_files(directory) for ending in endings]
    return [directory / METADATA_FILE, *files]


def _may_be_bag(path: Path) -> bool:
    try:
        return is_bag(path)
    except (InputError, OSError):  # such as lost+found
        return False


def _in_order(paths: Iterable[Path]) -> list[Path]:
    def key(path: Path) -> tuple[list[Any], str]:
        pieces = re.split(r"([0-9]+)", path.stem.casefold())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name

    return sorted(paths, key=key)


def _storage_files(folder: Path) -> list[Path]:
    files = [path for path in contents(folder) if _STORAGE_NAME.fullmatch(path.name) and not path.is_dir()]
    # A recorder that is killed while it compresses a file leaves both.
    paths = set(files)
    return [path for path in files if path.with_suffix("") not in paths]


def _parts(folder: Path) -> tuple[list[Path], list[str]]:
    """A split bag's files, and what is amiss. The files describe themselves, so metadata only lists them."""
    present = _storage_files(folder)
    if not present:
        if inside := [path.name for path in bags_in(folder)]:
            raise InputError(f"{folder} is a folder of bags; pick one: {', '.join(inside)}")
        raise InputError(f"{folder} is not a bag: it holds no .mcap, .db3 or .bag file")
    if names := ", ".join(path.name for path in unrelated_files(folder)):  # some keep a file for each sensor
        return present, [f"these files were read as one bag; if they are separate, give just one: {names}"]
    if not (folder / METADATA_FILE).is_file():
        return present, []
    try:
        with (folder / METADATA_FILE).open("rb") as file:
            metadata = yaml.load(file.read(_LARGEST_METADATA_BYTES), _MetadataLoader)
        paths = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        listed = dict.fromkeys(_plain_name(PurePath(path)) for path in paths)
    except (OSError, yaml.YAMLError, ValueError, OverflowError, LookupError, TypeError):
        return present, [f"{METADATA_FILE} cannot be used, so every file in the folder was read"]
    by_name = {_plain_name(path): path for path in present}
    if not by_name.keys() & listed:  # they have been renamed
        return present, []
    losses = [f"{name} is listed in {METADATA_FILE}, but missing" for name in listed if name not in by_name]
    losses += [
        f"{name} is not listed in {METADATA_FILE}, and was left out" for name in by_name if name not in listed
    ]
    return [path for name, path in by_name.items() if name in listed], losses


def _plain_name(path: PurePath) -> str:
    return re.sub(r"\.zstd?$", "", path.name)


def _decode_message(stored: Stored, budget: ReadBudget | None) -> Any:
    data = stored.data
    if not stored.channel.ros1_definition and data[:4] == ZSTD_MAGIC:  # `--compression-mode message`
        data = unpacked("zstd", memoryview(data), budget)
    return deserialize_message(stored.channel, data)
