"""Writes a rosbag2 folder: one MCAP file, readable at every moment, and at the end its metadata.yaml."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml
from mcap.writer import Writer

from ring.files import replacing
from ring.recording.bag import METADATA_FILE
from ring.recording.decoding import ros2_types

_METADATA_VERSION = 5  # Humble's, which later distributions read too


class BagWriter:
    """With `mcap`, which can close a chunk on demand. `rosbags` holds a megabyte back."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{folder.name}_0.mcap"
        self._file = self._path.open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._channels: dict[tuple[str, str], int] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._start_ns = self._end_ns = 0

    def write(self, topic: str, message_type: str, time_ns: int, cdr: bytes) -> None:
        """Times must not go back."""
        self._mcap.add_message(self._channel(topic, message_type), time_ns, cdr, publish_time=time_ns)
        self._counts[topic, message_type] += 1
        self._start_ns, self._end_ns = self._start_ns or time_ns, time_ns

    def flush(self) -> None:
        """Hands everything to the kernel, where the death of this process cannot harm it."""
        self._mcap.flush()

    def finish(self) -> None:
        self._mcap.finish()
        self._file.flush()
        with replacing(self._path.with_name(METADATA_FILE)) as draft:  # rosbag2 refuses half of one
            draft.write_text(yaml.safe_dump({"rosbag2_bagfile_information": self._metadata()}))
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with suppress(OSError):  # only what a failed write left in the buffer, and that failure is known
            self._file.close()

    def _channel(self, topic: str, message_type: str) -> int:
        if message_type not in self._schemas:
            definition, _ = ros2_types().generate_msgdef(message_type, ros_version=2)
            self._schemas[message_type] = self._mcap.register_schema(
                message_type, "ros2msg", definition.encode()
            )
        if (topic, message_type) not in self._channels:
            self._channels[topic, message_type] = self._mcap.register_channel(
                topic, "cdr", self._schemas[message_type], {"offered_qos_profiles": ""}
            )
        return self._channels[topic, message_type]

    def _metadata(self) -> dict[str, object]:
        def span() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._start_ns},
                "duration": {"nanoseconds": self._end_ns - self._start_ns},
                "message_count": self._counts.total(),
            }

        shared = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        return span() | {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            "compression_format": "",  # the chunks are compressed, which is the storage's own affair
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name} | span()],
            "topics_with_message_count": [
                {"topic_metadata": {"name": topic, "type": kind} | shared, "message_count": count}
                for (topic, kind), count in self._counts.items()
            ],
        }
