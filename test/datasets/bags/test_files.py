import shutil
import sqlite3
import struct
from contextlib import closing, suppress
from functools import partial

import numpy as np
import pytest
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin
from rosbags.typesys import Stores, get_typestore

from smtl_perception.datasets.bags.files import open_bag, ros2_types
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.errors import SmtlError

TYPE = "std_msgs/msg/String"
RANDOM = np.random.default_rng(0)
# From less than a database page to many, so that every way of storing a row occurs.
MESSAGES = [
    (f"/topic{index % 2}", 1_700_000_000_000_000_000 + index, b"\0" + RANDOM.bytes(size))
    for index, size in enumerate((2 ** RANDOM.uniform(2, 16.5, 200)).astype(int))
]


def ros1(folder, compression=None, messages=MESSAGES):
    writer = rosbag1.Writer(folder / "drive.bag")
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    writer.chunk_threshold = 100_000
    return fill(writer, get_typestore(Stores.ROS1_NOETIC), messages).path


def ros2(folder, storage, compression=None, messages=MESSAGES):
    writer = rosbag2.Writer(folder / "drive", version=9, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    return next(fill(writer, ros2_types(), messages).path.glob("drive.*"))


def fill(writer, types, messages):
    with writer:
        topics = {name: writer.add_connection(name, TYPE, typestore=types) for name in ("/topic0", "/topic1")}
        for topic, time_ns, content in messages:
            writer.write(topics[topic], time_ns, content)
    return writer


def plain(records):
    return [(channel.topic, time_ns, content) for channel, time_ns, content in records]


def read(path):
    with open_bag(path) as bag:
        assert set(bag.types.values()) == {TYPE}
        return plain(bag.records(bag.types))


def bytes_in(messages):
    return sum(len(content) for *_, content in messages)


def mcap(folder, profile="ros2", schema=TYPE, encoding="cdr", messages=MESSAGES, **options):
    with (folder / "drive.mcap").open("wb") as file:
        writer = McapWriter(file, chunk_size=100_000, **options)
        writer.start(profile)
        kind = writer.register_schema(schema, "ros2msg" if encoding == "cdr" else "jsonschema", b"")
        topics = {name: writer.register_channel(name, encoding, kind) for name in ("/topic0", "/topic1")}
        for topic, time_ns, content in messages:
            writer.add_message(topics[topic], time_ns, content, time_ns)
        writer.finish()
    return folder / "drive.mcap"


FORMATS = {
    "ros1": ros1,
    "ros1-lz4": partial(ros1, compression="LZ4"),
    "ros1-bz2": partial(ros1, compression="BZ2"),
    "mcap": partial(ros2, storage="MCAP"),
    "mcap-zstd": partial(ros2, storage="MCAP", compression="STORAGE"),
    "sqlite3": partial(ros2, storage="SQLITE3"),
}
WITH_SMALL_CHUNKS = {name: write for name, write in FORMATS.items() if "mcap" not in name} | {
    "mcap": partial(mcap, compression=CompressionType.NONE),
    "mcap-lz4": partial(mcap, compression=CompressionType.LZ4),
    "mcap-zstd": mcap,
    "mcap-no-chunks": partial(mcap, use_chunking=False),
    "sqlite3-zstd-messages": partial(ros2, storage="SQLITE3", compression="MESSAGE"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_bag_that_is_cut_anywhere_gives_what_came_before_the_cut_and_says_so(name, tmp_path, caplog):
    file = FORMATS[name](tmp_path)
    whole = file.read_bytes()
    assert read(file) == MESSAGES
    assert not caplog.text
    for size in [len(whole) - 1, *np.random.default_rng(1).integers(400_000, len(whole), 2)]:
        caplog.clear()
        file.write_bytes(whole[:size])
        found = read(file if name.startswith("ros1") else file.parent)
        assert found == [message for message in MESSAGES if message in found]
        assert bytes_in(found) > 0.9 * size - 250_000
        assert "cut off" in caplog.text or found == MESSAGES


@pytest.mark.parametrize("name", ["ros1", "mcap", "mcap-zstd", "sqlite3"])
def test_garbage_ends_in_messages_or_an_explanation(name, tmp_path):
    file, random = FORMATS[name](tmp_path), np.random.default_rng(2)
    whole = file.read_bytes()
    for _ in range(12):
        start = np.frombuffer(whole[: random.integers(1, 150_000)], np.uint8).copy()
        start[random.integers(0, len(start), 30)] = random.integers(0, 256, 30)
        file.write_bytes(start.tobytes() + bytes(random.integers(0, 5000)))
        with suppress(SmtlError), open_bag(file) as bag:
            assert list(bag.records(bag.types))


@pytest.mark.parametrize("compression", [None, "LZ4"])
def test_the_chunk_that_a_ros1_recorder_had_open_is_read(compression, tmp_path):
    content = bytearray(ros1(tmp_path, compression, MESSAGES[:5]).read_bytes())
    # Until it closes them, the recorder leaves zeros for the index's place and for the chunk's length.
    index = content.index(b"index_pos=") + 10
    content[index : index + 8] = bytes(8)
    chunk = content.index(b"op=\x05") - 8
    length = chunk + 4 + struct.unpack_from("<I", content, chunk)[0]
    end = length + 4 + struct.unpack_from("<I", content, length)[0]
    content[length : length + 4] = bytes(4)
    (tmp_path / "drive.bag.active").write_bytes(content[:end])
    assert read(tmp_path / "drive.bag.active") == MESSAGES[:5]


def test_rows_that_are_only_in_the_write_ahead_log_are_read(tmp_path, caplog):
    file = ros2(tmp_path, "SQLITE3", messages=MESSAGES[:20])
    (file.parent / "metadata.yaml").unlink()
    with closing(sqlite3.connect(file)) as recorder:
        recorder.execute("PRAGMA journal_mode=WAL")
        for topic, time_ns, content in MESSAGES[20:60]:
            recorder.execute(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?)", (int(topic[-1]) + 1, time_ns, content)
            )
            recorder.commit()
        shutil.copytree(file.parent, tmp_path / "killed")
    assert read(tmp_path / "killed") == MESSAGES[:60]
    assert "cut off" in caplog.text


def test_rows_are_found_when_the_top_of_their_tree_is_past_the_cut(tmp_path):
    messages = [(f"/topic{index % 2}", index, bytes(3000)) for index in range(1200)]
    file = ros2(tmp_path, "SQLITE3", messages=messages)
    file.write_bytes(file.read_bytes()[:1_000_000])
    found = read(file)
    assert found == messages[: len(found)]
    assert len(found) > 200


def test_split_and_compressed_files_are_read_in_order_without_metadata(tmp_path):
    (tmp_path / "killed").mkdir()
    for number, compression, part in (9, "FILE", MESSAGES[:9]), (10, "MESSAGE", MESSAGES[9:20]):
        file = ros2(tmp_path / str(number), "SQLITE3", compression, part)
        file.rename(tmp_path / "killed" / file.name.replace("drive", f"drive_{number}"))
    assert read(tmp_path / "killed") == MESSAGES[:20]


@pytest.mark.parametrize("name", WITH_SMALL_CHUNKS)
def test_damage_costs_only_the_chunks_that_it_touches_and_is_said(name, tmp_path, caplog):
    messages = [(topic, time_ns, b"\0\1\0\0" + content) for topic, time_ns, content in MESSAGES[:80]]
    file = WITH_SMALL_CHUNKS[name](tmp_path, messages=messages)
    whole = file.read_bytes()
    for start in 40_960, len(whole) // 2:  # The first chunk also names the topics.
        caplog.clear()
        file.write_bytes(whole[:start] + bytes(100_000) + whole[start + 100_000 :])
        found = read(file)
        times_ns = [time_ns for _, time_ns, _ in found]
        assert times_ns == sorted(set(times_ns))
        assert found[-1] == messages[-1]
        assert bytes_in(x for x in found if x in messages) > bytes_in(messages) - 350_000
        # Without a checksum, the message in which the damage begins cannot be told from a sound one.
        assert sum(x not in messages for x in found) <= (name in ("ros1", "mcap-no-chunks"))
        assert "damaged" in caplog.text


def test_a_damaged_zstd_message_costs_only_itself(tmp_path, caplog):
    file = ros2(tmp_path, "MCAP", "MESSAGE", MESSAGES[:20])
    content = bytearray(file.read_bytes())
    content[content.rindex(b"\x28\xb5\x2f\xfd") + 4] = 0xFF
    file.write_bytes(content)
    assert read(file.parent) == MESSAGES[:19]
    assert "the message on /topic1" in caplog.text


def test_a_damaged_zstd_file_is_read_up_to_the_damage(tmp_path, caplog):
    file = ros2(tmp_path, "MCAP", "FILE")
    file.write_bytes(file.read_bytes()[:600_000] + b"\xff" * 300_000)
    assert read(file.parent)[:30] == MESSAGES[:30]
    assert "damaged" in caplog.text


def test_a_whole_mcap_of_another_profile_is_not_called_damaged(tmp_path, caplog):
    assert read(mcap(tmp_path, profile="")) == MESSAGES
    with pytest.raises(SmtlError, match=r"no colour images.*foxglove\.CompressedImage in json"):
        list(read_frames(mcap(tmp_path, "", "foxglove.CompressedImage", "json")))
    assert not caplog.text


def test_a_real_ros1_bag_without_its_index(real_data, tmp_path):
    bag = real_data / "rosbags/realsense/single_depth_color_640x480.bag"
    (tmp_path / "cut.bag.active").write_bytes(bag.read_bytes()[:-30_000])
    (whole,), (cut,) = read_frames(bag), read_frames(tmp_path / "cut.bag.active")
    assert np.array_equal(whole.rgb, cut.rgb)
    assert whole.intrinsics == cut.intrinsics
