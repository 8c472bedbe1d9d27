"""A rosbag2 SQLite file, of any schema version."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags.typesys.msg import normalize_msgtype

from ring.errors import InputError
from ring.recording.storage.base import Address, Channel, OnProgress, Storage, Stored
from ring.recording.storage.budget import ReadBudget

_BATCH_ROWS, _LONGEST_LEAP_ROWS = 1000, 1 << 32


class SqliteFile(Storage):
    MAGIC = b"SQLite format 3\0"

    def __init__(self, path: Path, budget: ReadBudget) -> None:
        super().__init__(path, budget)
        # A killed recorder leaves its newest messages in a log. Without one, nothing need be locked.
        has_log = path.with_name(f"{path.name}-wal").exists()
        if has_log and not (os.access(path.parent, os.W_OK) or path.with_name(f"{path.name}-shm").exists()):
            has_log = False
            self._lose(
                "has a log of its last messages, which SQLite reads only in a folder that it may write to"
            )
        self._database = sqlite3.connect(
            f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True
        )
        self._channels: dict[int, Channel] = {}
        self._last_row = 1

    def survey(self) -> None:
        try:
            self._database.execute("PRAGMA writable_schema = ON")  # or a file that is cut short is refused
            views = "SELECT 1 FROM sqlite_master WHERE type='view' AND lower(name) IN ('topics', 'messages')"
            if self._database.execute(views).fetchone():  # a view can run an endless query
                raise ValueError("a view replaces one of its tables")
            for number, topic, kind in self._database.execute("SELECT id, name, type FROM topics"):
                self._channels[number] = Channel(str(topic), normalize_msgtype(str(kind)))
            self._database.execute("SELECT id, topic_id, timestamp, data FROM messages WHERE 0")
        except (sqlite3.Error, ValueError) as error:
            raise InputError(f"{self.name} has no readable list of topics ({error})") from None
        self.counts.update(dict.fromkeys(self._channels.values(), 0))
        for row, number in self._rows("topic_id", self._channels):
            self.counts[self._channels[number]] += 1
            self._last_row = row
        self.release()

    def messages(self, topics: Collection[str], on_progress: OnProgress) -> Iterator[Stored]:
        wanted = [number for number, channel in self._channels.items() if channel.topic in topics]
        for row, number, arrival_ns, data in self._rows("topic_id, timestamp, data", wanted):
            on_progress(self.size_bytes * min(row, self._last_row) // max(self._last_row, 1))
            if isinstance(arrival_ns, int) and isinstance(data, bytes):
                yield Stored(self._channels[number], arrival_ns, data, (row, 0))
            else:
                self._lose("is damaged: some of its rows are no messages")

    def fetch(self, address: Address) -> Stored:
        query = "SELECT topic_id, timestamp, data FROM messages WHERE id = ?"
        number, arrival_ns, data = self._database.execute(query, address[:1]).fetchone()
        return Stored(self._channels[number], arrival_ns, data, address)

    def release(self) -> None:
        self._database.execute("PRAGMA shrink_memory")

    def close(self) -> None:
        self._database.close()

    def _rows(self, columns: str, topic_ids: Collection[int]) -> Iterator[Any]:
        """By row number, which needs no index. Ever longer leaps find the far side of any damage."""
        marks = ", ".join("?" * len(topic_ids))
        wanted = f"id > ? AND topic_id IN ({marks})"
        query = f"SELECT id, {columns} FROM messages NOT INDEXED WHERE {wanted} ORDER BY id LIMIT ?"
        after, leap, batch = -1, 0, _BATCH_ROWS
        while leap < _LONGEST_LEAP_ROWS:
            before = after
            try:
                for row in self._database.execute(query, (after, *topic_ids, batch)):
                    if row[0] <= after:
                        raise sqlite3.DatabaseError
                    after, leap, batch = row[0], 0, _BATCH_ROWS
                    self._budget.charge()
                    yield row
                if after == before:
                    return
            except (sqlite3.Error, ValueError, MemoryError):
                self._lose("is cut short or damaged: the messages on its missing pages are lost")
                # First the next row by itself: Python 3.10 reads ahead, and drops the one before a fault.
                after, leap, batch = min(after + leap, 1 << 62), leap + 1 + leap // 8, 1
