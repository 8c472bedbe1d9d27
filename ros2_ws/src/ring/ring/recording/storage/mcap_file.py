"""An MCAP file, as rosbag2 and the `mcap` tool write it: https://mcap.dev/spec."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from rosbags.typesys.msg import normalize_msgtype

from ring.recording.storage.base import LARGEST_BYTES, Address, Channel, Stored
from ring.recording.storage.budget import RECORD_COST_BYTES, ReadBudget
from ring.recording.storage.chunked import ChunkedFile, Damage, unpacked

_RECORD = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<24xII")  # after its times and size: checksum, length of the compression's name
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_FOOTER = struct.Struct("<Q12x8s")  # offset of the summary, closing magic


class McapFile(ChunkedFile):
    MAGIC = b"\x89MCAP0\r\n"

    def __init__(self, path: Path, budget: ReadBudget) -> None:
        super().__init__(path, budget)
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}

    def _read_index(self) -> None:
        summary_start, magic = _FOOTER.unpack(self._read(self.size_bytes - _FOOTER.size, _FOOTER.size))
        if magic == self.MAGIC and 0 < summary_start < self.size_bytes:  # the library parses it in one call
            self._budget.charge(RECORD_COST_BYTES * (self.size_bytes - summary_start) // _RECORD.size)
        self._file.seek(0)
        summary = SeekingReader(self._file, record_size_limit=LARGEST_BYTES).get_summary()
        if summary is None:
            return
        self._schemas.update(summary.schemas)
        for described in summary.channels.values():
            self._add_channel(described)
        counts = summary.statistics.channel_message_counts if summary.statistics else {}
        # Every part of a summary is optional.
        if not (
            summary.chunk_indexes and summary.schemas and counts and counts.keys() <= self._channels.keys()
        ):
            return
        for number, channel in self._channels.items():
            self.counts[channel] += counts.get(number, 0)
        for chunk in summary.chunk_indexes:
            topics = tuple(self._channels[number].topic for number in chunk.message_index_offsets)
            self._chunk_topics[chunk.chunk_start_offset] = topics

    def _record_end(self, offset: int) -> int | None:
        opcode, length = _RECORD.unpack(self._read(offset, _RECORD.size))
        if not opcode:
            raise Damage
        return None if opcode in (Opcode.DATA_END, Opcode.FOOTER) else offset + _RECORD.size + length

    def _read_content(self, offset: int, budget: ReadBudget | None) -> tuple[memoryview, bool]:
        opcode, length = _RECORD.unpack(self._read(offset, _RECORD.size))
        if opcode != Opcode.CHUNK and offset in self._chunk_topics:
            raise Damage("it has been overwritten")
        if opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
            return self._read(offset, _RECORD.size + length), False
        if opcode != Opcode.CHUNK:
            return memoryview(b""), False
        body = self._read(offset + _RECORD.size, length)
        checksum, name_length = _CHUNK.unpack_from(body)
        name_end = _CHUNK.size + name_length
        (size,) = struct.unpack_from("<Q", body, name_end)
        content = unpacked(str(body[_CHUNK.size : name_end], "ascii"), body[name_end + 8 :][:size], budget)
        if checksum and len(body) == length and zlib.crc32(content) != checksum:
            raise Damage("it does not match its checksum")
        return content, len(body) < length

    def _parse(self, content: memoryview, address: Address) -> Iterator[Stored | None]:
        offset, start = address
        while start < len(content):
            opcode, length = _RECORD.unpack_from(content, start)
            body = content[start + _RECORD.size :][:length]
            if not opcode or len(body) < length:
                raise Damage("it is cut short" if opcode else "it has been overwritten")
            if opcode == Opcode.SCHEMA:
                schema = records.Schema.read(ReadDataStream(BytesIO(body)))
                self._schemas.setdefault(schema.id, schema)
            elif opcode == Opcode.CHANNEL:
                self._add_channel(records.Channel.read(ReadDataStream(BytesIO(body))))
            yield self._message(body, (offset, start)) if opcode == Opcode.MESSAGE else None
            start += _RECORD.size + length

    def _message(self, body: memoryview, address: Address) -> Stored:
        number, arrival_ns = _MESSAGE.unpack_from(body)
        channel = self._channels.get(number, Channel(f"channel {number}", "its description is lost"))
        return Stored(channel, arrival_ns, body[_MESSAGE.size :], address)

    def _add_channel(self, channel: records.Channel) -> None:
        schema = self._schemas.get(channel.schema_id)
        if schema is None and channel.schema_id:  # it is described again among the messages
            return
        if schema and channel.message_encoding == "ros1":
            ours = Channel(
                channel.topic, normalize_msgtype(schema.name), schema.data.decode(errors="replace")
            )
        elif schema and channel.message_encoding == "cdr":
            ours = Channel(channel.topic, normalize_msgtype(schema.name))
        else:
            ours = Channel(
                channel.topic, f"{schema.name if schema else 'data'} in {channel.message_encoding}"
            )
        self._channels.setdefault(channel.id, ours)
