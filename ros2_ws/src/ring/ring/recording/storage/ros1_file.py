"""A ROS 1 bag, of format 2.0: https://wiki.ros.org/Bags/Format/2.0."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from rosbags.rosbag1.reader import Header, RecordType
from rosbags.typesys.msg import normalize_msgtype

from ring.recording.storage.base import Address, Channel, Stored
from ring.recording.storage.budget import ReadBudget
from ring.recording.storage.chunked import ChunkedFile, Damage, unpacked

_LENGTH = struct.Struct("<I")
_LONGEST_HEADER_BYTES = 1 << 16


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"

    def __init__(self, path: Path, budget: ReadBudget) -> None:
        super().__init__(path, budget)
        self._channels: dict[int, Channel] = {}

    def _read_index(self) -> None:
        bag, _, _ = self._header_at(len(self.MAGIC))
        offset = bag.get_uint64("index_pos")
        if not offset:
            raise Damage
        for _ in range(bag.get_uint32("conn_count") + bag.get_uint32("chunk_count")):
            self._budget.charge()
            header, start, offset = self._header_at(offset)
            if offset > self.size_bytes:
                raise Damage
            data = self._read(start, offset - start)
            if header.get_uint8("op") == RecordType.CONNECTION:
                self.counts[self._add_channel(header, data)] += 0
                continue
            held = [(self._channels[number], count) for number, count in struct.iter_unpack("<II", data)]
            self._chunk_topics[header.get_uint64("chunk_pos")] = tuple(channel.topic for channel, _ in held)
            for channel, count in held:
                self.counts[channel] += count

    def _record_end(self, offset: int) -> int | None:
        header, _, end = self._header_at(offset)
        return None if header.get_uint8("op") == RecordType.CHUNK_INFO else end

    def _read_content(self, offset: int, budget: ReadBudget | None) -> tuple[memoryview, bool]:
        header, start, end = self._header_at(offset)
        if header.get_uint8("op") != RecordType.CHUNK:
            if offset in self._chunk_topics:
                raise Damage("it has been overwritten")
            return memoryview(b""), False
        content = unpacked(header.get_string("compression"), self._read(start, end - start), budget)
        return content, end > self.size_bytes

    def _header_at(self, offset: int) -> tuple[Header, int, int]:
        """A record's header, and where its data start and end."""
        (length,) = _LENGTH.unpack(self._read(offset, _LENGTH.size))
        header, start, end = _framed(
            self._read(offset, min(length, _LONGEST_HEADER_BYTES) + 2 * _LENGTH.size), 0
        )
        if (
            start == end and header.get_uint8("op") == RecordType.CHUNK
        ):  # its length is filled in on closing it
            return header, offset + start, self.size_bytes
        return header, offset + start, offset + end

    def _parse(self, content: memoryview, address: Address) -> Iterator[Stored | None]:
        offset, end = address
        while end < len(content):
            address = offset, end
            header, start, end = _framed(content, end)
            if end > len(content):
                raise Damage("it is cut short")
            if header.get_uint8("op") == RecordType.CONNECTION:
                self._add_channel(header, content[start:end])
                yield None
            else:
                number = header.get_uint32("conn")
                channel = self._channels.get(
                    number, Channel(f"connection {number}", "its description is lost")
                )
                yield Stored(channel, header.get_time("time"), content[start:end], address)

    def _add_channel(self, header: Header, data: memoryview) -> Channel:
        fields = Header.read(BytesIO(_LENGTH.pack(len(data)) + data))
        message_type = normalize_msgtype(fields.get_string("type"))
        definition = fields["message_definition"].decode(errors="replace") or "\n"
        return self._channels.setdefault(
            header.get_uint32("conn"), Channel(header.get_string("topic"), message_type, definition)
        )


def _framed(content: memoryview, offset: int) -> tuple[Header, int, int]:
    header_end = offset + _LENGTH.size + _LENGTH.unpack_from(content, offset)[0]
    start = header_end + _LENGTH.size
    (length,) = _LENGTH.unpack_from(content, header_end)
    return Header.read(BytesIO(content[offset:header_end])), start, start + length
