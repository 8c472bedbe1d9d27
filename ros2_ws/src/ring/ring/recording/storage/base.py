"""What every kind of storage file gives."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

from ring.recording.storage.budget import ReadBudget

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LARGEST_BYTES = 256 << 20  # of a chunk or a message, so that a damaged length cannot exhaust memory

Address = tuple[int, int]  # of a message in its file
OnProgress = Callable[[int], object]  # told how many of the file's bytes are behind


class Channel(NamedTuple):
    topic: str
    message_type: str  # as ROS 2 spells it
    ros1_definition: str = ""  # empty for ROS 2's CDR


class Stored(NamedTuple):
    channel: Channel
    arrival_ns: int
    data: bytes | memoryview
    address: Address


class Storage(ABC):
    MAGIC: ClassVar[bytes]

    def __init__(self, path: Path, budget: ReadBudget) -> None:
        self._budget = budget
        self.name, self.size_bytes = path.name, path.stat().st_size
        self.counts: Counter[Channel] = Counter()
        self.losses: dict[str, None] = {}  # sentences, in order and once each, however often it is read

    @abstractmethod
    def survey(self) -> None:
        """Fills in `counts`."""

    @abstractmethod
    def messages(self, topics: Collection[str], on_progress: OnProgress) -> Iterator[Stored]:
        """In the file's order. Damage is passed over, and noted in `losses`."""

    @abstractmethod
    def fetch(self, address: Address) -> Stored:
        """One that `messages` has given."""

    @abstractmethod
    def release(self) -> None:
        """Frees what reading has cached."""

    @abstractmethod
    def close(self) -> None: ...

    def _lose(self, what: str) -> None:
        self.losses[f"{self.name} {what}"] = None
