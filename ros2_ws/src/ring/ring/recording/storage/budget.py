"""Bounds the work of reading a bag by its size on disk, however far its compression expands."""

from pathlib import Path

from ring.errors import InputError

RECORD_COST_BYTES = 1000
_BASE_BYTES = 1 << 30
_MAX_EXPANSION = 1000


class ReadLimitError(InputError):
    """Rejects the whole bag, unlike corruption, which loses only the affected messages."""


class ReadBudget:
    """Shared by a bag's files and by all sequential passes over them."""

    def __init__(self, path: Path, size_bytes: int) -> None:
        self._path, self._size_bytes = path, size_bytes
        self._remaining_bytes = _BASE_BYTES + _MAX_EXPANSION * size_bytes

    def charge(self, byte_count: int = RECORD_COST_BYTES) -> None:
        self._remaining_bytes -= byte_count
        if self._remaining_bytes < 0:
            raise ReadLimitError(
                f"{self._path} has {self._size_bytes:,} bytes but expands to over {_BASE_BYTES >> 30} GB "
                f"plus {_MAX_EXPANSION} times that size, counting {RECORD_COST_BYTES} bytes per record. "
                "If it is a real recording, convert it to an uncompressed bag"
            )
