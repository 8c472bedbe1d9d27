"""What MCAP and ROS 1 files share: a run of records, most of them chunks, then an index of the chunks."""

import bz2
from abc import abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path

import lz4.frame
import zstandard

from ring.recording.progress import progress_bar
from ring.recording.storage.base import LARGEST_BYTES, Address, OnProgress, Storage, Stored
from ring.recording.storage.budget import ReadBudget, ReadLimitError


class Damage(Exception):
    """Says what is wrong with a record."""


class ChunkedFile(Storage):
    """With an index, each chunk is found by itself. Without one, each record leads to the next."""

    def __init__(self, path: Path, budget: ReadBudget) -> None:
        super().__init__(path, budget)
        self._file = path.open("rb")
        self._chunk_topics: dict[int, Collection[str]] = {}  # by offset; empty where they are not known
        self._fetched: tuple[int, memoryview] | None = None  # a record's offset and content
        self._damaged_offsets: set[int] = set()
        self._damage = ""

    @abstractmethod
    def _read_index(self) -> None:
        """Fills in `counts` and `_chunk_topics` if the file has a usable index. Raises if it is cut short."""

    @abstractmethod
    def _record_end(self, offset: int) -> int | None:
        """Where the next record starts, or None after the last that could hold a message."""

    @abstractmethod
    def _read_content(self, offset: int, budget: ReadBudget | None) -> tuple[memoryview, bool]:
        """The decompressed inner records of the record at `offset`, and whether it is truncated."""

    @abstractmethod
    def _parse(self, content: memoryview, address: Address) -> Iterator[Stored | None]:
        """One item per inner record from `address` on: a message, or None for any other record.

        An address is the outer record's offset in the file and the inner record's offset in `content`.
        """

    def survey(self) -> None:
        try:
            self._read_index()
        except ReadLimitError:
            raise
        except Exception:  # a parser that is fed any bytes at all can raise anything
            self.counts.clear()
            self._chunk_topics.clear()
            self._lose("is cut short, or its recorder was killed: it was read as far as it goes")
        if not self.counts:
            with progress_bar(f"indexing {self.name}", self.size_bytes, "B") as bar:
                for offset in self._walk():
                    self.counts.update(message.channel for message in self._salvage(offset))
                    bar.update(offset - bar.n)

    def messages(self, topics: Collection[str], on_progress: OnProgress) -> Iterator[Stored]:
        for offset in sorted(self._chunk_topics) or self._walk():
            on_progress(offset)
            held = self._chunk_topics.get(offset)
            if not held or any(topic in topics for topic in held):
                yield from (message for message in self._salvage(offset) if message.channel.topic in topics)

    def fetch(self, address: Address) -> Stored:
        if self._fetched is None or self._fetched[0] != address[0]:
            self._fetched = address[0], self._read_content(address[0], None)[0]
        return next(filter(None, self._parse(self._fetched[1], address)))

    def release(self) -> None:
        self._fetched = None

    def close(self) -> None:
        self._file.close()

    def _read(self, offset: int, size: int) -> memoryview:
        """Fewer bytes where the file ends."""
        size = max(0, min(size, self.size_bytes - offset))
        if size > LARGEST_BYTES:
            raise Damage(f"it is larger than {LARGEST_BYTES >> 20} MB")
        self._file.seek(offset)
        return memoryview(self._file.read(size))

    def _walk(self) -> Iterator[int]:
        offset = len(self.MAGIC)
        while offset < self.size_bytes:
            try:
                end = self._record_end(offset)
            except Exception:  # as in `survey`
                self._lose(f"is unreadable from byte {offset}: its last {self.size_bytes - offset} are lost")
                return
            if end is None:
                return
            self._budget.charge()
            yield offset
            offset = end

    def _salvage(self, offset: int) -> Iterator[Stored]:
        try:
            content, is_truncated = self._read_content(offset, self._budget)
            for message in self._parse(content, (offset, 0)):
                self._budget.charge()
                if message:
                    yield message
            if is_truncated:
                raise Damage("it is cut short")
        except ReadLimitError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            self._note_damage(offset, error)

    def _note_damage(self, offset: int, error: Exception) -> None:
        if offset in self._damaged_offsets:
            return
        self._damaged_offsets.add(offset)
        self.losses.pop(f"{self.name} {self._damage}", None)
        why = error if isinstance(error, Damage) else "it cannot be parsed"
        self._damage = (
            f"has lost messages in {len(self._damaged_offsets)} of its chunks, "
            f"such as the one at byte {offset}: {why}"
        )
        self._lose(self._damage)


def unpacked(compression: str, data: memoryview, budget: ReadBudget | None) -> memoryview:
    """As much of a chunk as its bytes give, so that one which is cut short keeps its first messages.

    `budget` is None when data that have been charged are read again.
    """
    if budget:
        budget.charge(len(data))
    if compression in ("", "none"):
        return data
    blocks: Iterator[bytes]
    if compression == "zstd":
        blocks = zstandard.ZstdDecompressor().read_to_iter(data, write_size=1 << 20)
    elif compression in ("lz4", "bz2"):
        blocks = _blocks(
            lz4.frame.LZ4FrameDecompressor() if compression == "lz4" else bz2.BZ2Decompressor(), data
        )
    else:
        raise Damage(f"its compression {compression[:20]!r} is unknown")
    whole = bytearray()
    for block in blocks:
        if budget:
            budget.charge(len(block))
        whole += block
        if len(whole) > LARGEST_BYTES:
            raise Damage(f"it unpacks to more than {LARGEST_BYTES >> 20} MB")
    return memoryview(whole)


def _blocks(decompressor: "bz2.BZ2Decompressor", data: memoryview) -> Iterator[bytes]:
    block = decompressor.decompress(bytes(data), 4 << 20)
    while block:
        yield block
        block = b"" if decompressor.eof else decompressor.decompress(b"", 4 << 20)
