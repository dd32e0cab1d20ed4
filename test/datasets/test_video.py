import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from smtl_perception.cli.options import Source
from smtl_perception.datasets.video import enable_ffmpeg_log, read_video
from smtl_perception.errors import SmtlError

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
TIMES_MS = [index * 40 for index in range(40)]


@pytest.fixture(autouse=True)
def default_ffmpeg_log():
    av.logging.set_level(None)
    yield
    av.logging.set_level(None)


def filmed(path, times_ms=TIMES_MS, codec="libx264", rgb=NOISE, rotation=0, options=None):
    with av.open(str(path), "w", options=options) as video:
        stream = video.add_stream(codec, 25, options={"g": "5", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        for index, time_ms in enumerate(times_ms):
            picture = av.VideoFrame.from_ndarray(np.roll(rgb, 7 * index, 0), "rgb24")
            picture.pts = time_ms
            video.mux(stream.encode(picture))
        video.mux(stream.encode())
    return path


def stamps_ms(path):
    return [round(frame.stamp * 1000) for frame in read_video(path)]


@pytest.mark.parametrize("name", ["v.mp4", "v.mov", "v.mkv"])
def test_a_variable_rate_gives_the_real_times(name, tmp_path, caplog):
    times_ms = [0, 40, 80, 400, 440, 2000, 2040]
    assert stamps_ms(filmed(tmp_path / name, times_ms)) == times_ms
    assert not caplog.text


def test_an_avi_with_reordered_pictures_has_its_times_in_order(tmp_path):
    with av.open(str(tmp_path / "v.avi"), "w") as video:
        stream = video.add_stream("libx264", 25, width=64, height=48)
        for _ in TIMES_MS:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(NOISE, "rgb24")))
        video.mux(stream.encode())
    assert stamps_ms(tmp_path / "v.avi") == TIMES_MS


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_rotation_tag_turns_an_odd_sized_picture_upright(turns, tmp_path):
    rgb = np.zeros((31, 45, 3), np.uint8)
    rgb[:12, :20] = 255
    (frame,) = read_video(filmed(tmp_path / "v.mp4", [0], "mpeg4", rgb, 90 * turns))
    assert np.array_equal(frame.rgb > 128, np.rot90(rgb, turns) > 128)


@pytest.mark.parametrize(("name", "codec"), [("v.mp4", "libx264"), ("v.mp4", "mpeg4"), ("v.mkv", "libx264")])
def test_a_damaged_or_cut_off_video_gives_the_rest_and_says_so(name, codec, tmp_path, caplog):
    path = filmed(tmp_path / name, codec=codec, options={"movflags": "faststart"} if "mp4" in name else None)
    whole = path.read_bytes()
    enable_ffmpeg_log()
    middle, lost = len(whole) // 2, len(whole) // 10
    for content in whole[:middle], whole[:middle] + bytes(lost) + whole[middle + lost :]:
        caplog.clear()
        path.write_bytes(content)
        found = stamps_ms(path)
        assert set(TIMES_MS[:5]) < set(found) < set(TIMES_MS)
        assert f"{name} is damaged or cut off" in caplog.text
    assert "mkv" in name or found[-1] == TIMES_MS[-1]  # Matroska goes on at a cluster, and this has few.


@pytest.mark.parametrize("content", [b"", b"not a video" * 50])
def test_what_is_not_a_video_is_named(content, tmp_path):
    (tmp_path / "v.mp4").write_bytes(content)
    with pytest.raises(SmtlError, match=r"v\.mp4"):
        stamps_ms(tmp_path / "v.mp4")


def test_reading_leaves_the_log_level_alone(tmp_path):
    assert {av.logging.get_level() for _ in read_video(filmed(tmp_path / "v.mp4"))} == {None}


def test_a_command_reports_damage_that_only_ffmpeg_logs(tmp_path, caplog):
    path = filmed(tmp_path / "v.mkv")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    app = typer.Typer()

    @app.command()
    def read(source: Source):
        list(read_video(source))

    assert CliRunner().invoke(app, [str(path)]).exit_code == 0
    assert "v.mkv is damaged or cut off" in caplog.text


def test_pyav_is_loaded_only_for_a_video():
    program = "import sys, smtl_perception.datasets.sources; sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
