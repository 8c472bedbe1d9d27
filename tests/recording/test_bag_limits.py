"""Small bags that would take unbounded time or memory, and corruption that fuzzing found."""

import sqlite3
import tracemalloc
from contextlib import closing

import pytest
import zstandard
from mcap.writer import IndexType, Writer
from recording import bags

from ring.errors import InputError
from ring.recording.bag import open_bag
from ring.recording.messages import ODOMETRY
from ring.recording.storage import budget
from ring.recording.storage.budget import ReadLimitError

MESSAGES = list(bags.drive(bags.ROUTE[:1]))


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_BASE_BYTES", 1 << 20)


def write_odometry_mcap(path, payloads):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=1 << 28, index_types=IndexType.NONE)
        writer.start("ros2")
        channel = writer.register_channel("/odom", "cdr", writer.register_schema(ODOMETRY, "", b""))
        for payload in payloads:
            writer.add_message(channel, 0, payload, 0)
        writer.finish()
    return path


def read_bag(path):
    with open_bag(path) as bag:
        return sum(1 for _ in bag.records({"/odom"})), bag.losses


@pytest.mark.parametrize(
    "payloads",
    [[b""] * 20_000, [bytes(1 << 24)], [zstandard.compress(bytes(1 << 20))] * 20],
    ids=["tiny-messages", "large-chunk", "compressed-messages"],
)
def test_bag_is_rejected_when_it_expands_past_the_budget(tmp_path, small_budget, payloads):
    with pytest.raises(ReadLimitError, match=r"a\.mcap has .* bytes but expands"):
        read_bag(write_odometry_mcap(tmp_path / "a.mcap", payloads))


def test_compressed_file_is_rejected_before_it_fills_the_disk(tmp_path, small_budget):
    (tmp_path / "a.mcap.zstd").write_bytes(zstandard.compress(bytes(1 << 25)))
    with pytest.raises(ReadLimitError):
        read_bag(tmp_path)


@pytest.mark.parametrize("storage", [("mcap", "file"), ("sqlite3", "message"), ("ros1", "bz2")])
def test_ordinary_bag_needs_no_base_budget(tmp_path, monkeypatch, storage):
    monkeypatch.setattr(budget, "_BASE_BYTES", 0)
    assert read_bag(bags.write_bag(tmp_path / "a", MESSAGES, *storage)) == (36, [])


def test_memory_does_not_grow_with_the_message_count_of_a_chunk(tmp_path):
    path = write_odometry_mcap(tmp_path / "a.mcap", [b""] * 20_000)
    read_bag(path)  # builds the type store
    tracemalloc.start()
    result = read_bag(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result == (0, ["/odom: messages that cannot be decoded: 20000"])
    assert peak_bytes < 4 << 20


def test_sqlite_view_with_an_endless_query_is_rejected(tmp_path):
    (path,) = bags.write_bag(tmp_path / "a", MESSAGES, "sqlite3").glob("*.db3")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "DROP TABLE messages; CREATE VIEW messages (id, topic_id, timestamp, data) AS "
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, 0, 0, 0 FROM n"
        )
    with pytest.raises(InputError, match="a view replaces"):
        read_bag(path)


def test_fetch_raises_input_error_when_sqlite_cannot_find_the_row(tmp_path):
    with (
        open_bag(bags.write_bag(tmp_path / "a", MESSAGES, "sqlite3")) as bag,
        pytest.raises(InputError, match=r"a\.db3 is corrupt"),
    ):
        bag.message_at((0, (10**6, 0)))


def test_metadata_with_an_alias_bomb_is_ignored(tmp_path):
    path = bags.write_bag(tmp_path / "a", MESSAGES)
    aliases = "*name," * 50_000
    (path / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: [&name {'a/' * 100_000}, {aliases}]}}"
    )
    message_count, (warning,) = read_bag(path)
    assert message_count == 36
    assert "metadata.yaml cannot be used" in warning


@pytest.mark.parametrize(
    ("original", "corrupted"), [(b" orientation", b" orientatiom"), (b"float64 w", b"int64   w")]
)
def test_ros1_messages_are_skipped_when_their_definition_is_corrupt(tmp_path, original, corrupted):
    path = bags.write_bag(tmp_path / "a", MESSAGES, "ros1")
    path.write_bytes(path.read_bytes().replace(original, corrupted))
    assert read_bag(path) == (0, ["/odom: messages that cannot be decoded: 36"])


def test_other_entries_in_a_bag_directory_are_named(tmp_path):
    path = bags.write_bag(tmp_path / "a", MESSAGES)
    for name in ("a_1.mcap.part", ".a_2.mcap", ".DS_Store"):
        (path / name).touch()
    assert read_bag(path) == (36, [f"skipped in {path}, not part of the bag: .a_2.mcap, a_1.mcap.part"])
