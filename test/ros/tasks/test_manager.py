import logging
import os
import shutil
from contextlib import ExitStack
from itertools import count
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.tasks.folders import TaskFolders
from smtl_perception.ros.tasks.manager import PATIENCE_S, TaskManager


@pytest.fixture
def folder(tmp_path, colour_only_pack):
    (tmp_path / "tasks/spare").mkdir(parents=True)
    for name in ("tasks/light", "tasks/spare/other", "outside"):
        shutil.copy(colour_only_pack, tmp_path / f"{name}.safetensors")
    return tmp_path / "tasks"


@pytest.fixture
def open_manager():
    outputs = SimpleNamespace(open=lambda *_: None, remove=lambda _: None)
    times_s = count(step=10 * PATIENCE_S)

    def opened(tasks):
        manager = TaskManager(Settings.of({"tasks": str(tasks)}), outputs, logging.getLogger())
        stack.callback(manager.close)
        manager.glance = lambda: [manager.poll(now_s) for now_s in [next(times_s)] * 2]
        manager.settle = lambda: (manager.glance(), manager.glance())
        return manager

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def manager(open_manager, folder):
    return open_manager(folder)


def test_a_pack_that_is_being_copied_in_makes_no_noise(manager, folder, caplog):
    content = (folder / "light.safetensors").read_bytes()
    for name in (".hidden.safetensors", "notes.txt", "new.safetensors.part"):
        (folder / name).write_bytes(b"?")
    (folder / "frames.safetensors").mkdir()
    for end in (0, 100, len(content) - 1, len(content)):
        assert list(manager.perception.tasks) == ["light"]
        (folder / "new.safetensors").write_bytes(content[:end])
        manager.glance()
    running = manager.perception.tasks
    manager.settle()
    assert (list(running), caplog.messages, manager.problems()) == (["light", "new"], [], [])
    assert manager.perception.tasks is running


def test_a_bad_replacement_is_refused_once_and_a_good_one_is_taken(manager, folder, caplog):
    old, file = manager.perception.tasks["light"], folder / "light.safetensors"
    content = file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    manager.settle()
    manager.settle()
    assert manager.perception.tasks["light"] is old
    assert caplog.messages == manager.problems()
    assert ["light runs on as it was" in text and "checksum" in text for text in caplog.messages] == [True]
    file.write_bytes(content)
    manager.glance()
    assert (manager.perception.tasks["light"] is old, manager.problems()) == (False, [])


def test_deleting_a_pack_unloads_it_but_losing_the_folder_does_not(manager, folder):
    away = folder.rename(folder.with_name("away"))
    manager.settle()
    assert list(manager.perception.tasks) == ["light"]
    away.rename(folder)
    manager.glance()
    (folder / "light.safetensors").unlink()
    manager.glance()
    assert list(manager.perception.tasks) == ["light"]
    manager.glance()
    assert not manager.perception.tasks


@pytest.mark.parametrize("word", ["builtin", "builtin/scene"])
def test_a_built_in_task_comes_back_when_the_pack_in_its_place_is_deleted(open_manager, folder, word):
    own = (folder / "light.safetensors").rename(folder / "scene.safetensors")
    manager = open_manager(f"{folder},{word}")
    manager.load("scene")
    labels = manager.perception.tasks["scene"].header.labels
    assert manager.file_of("scene") == own
    own.unlink()
    manager.settle()
    assert (manager.file_of("scene"), manager.problems()) == (None, [])
    assert manager.perception.tasks["scene"].header.labels != labels
    manager.unload("scene")
    assert (manager.available(), manager.load("scene")) == (["scene"], "scene")


def test_a_built_in_task_that_was_not_asked_for_stays_off(open_manager, folder):
    own = (folder / "light.safetensors").rename(folder / "scene.safetensors")
    manager = open_manager(folder)
    own.unlink()
    manager.settle()
    assert not manager.perception.tasks


def test_an_unloaded_task_stays_off_and_a_spare_can_be_loaded(manager):
    manager.unload("light")
    assert manager.load("spare/other.safetensors") == "other"
    manager.settle()
    assert (list(manager.perception.tasks), manager.available()) == (["other"], ["light"])


def test_odd_files_are_named_and_stop_no_other(manager, folder):
    (folder / "link.safetensors").symlink_to(folder.parent / "outside.safetensors")
    for name in ("my task", "markers", os.fsdecode(b"\xff"), "z"):
        shutil.copy(folder / "light.safetensors", folder / f"{name}.safetensors")
    manager.settle()
    assert list(manager.perception.tasks) == ["light", "z"]
    text = " ".join(manager.problems()).encode()
    assert all(words in text for words in (b"leads out", b"my_task.safetensors", b"task_markers"))


def test_a_request_can_name_only_what_is_inside(folder):
    folders, outside = TaskFolders([folder]), folder.parent / "outside.safetensors"
    (folder / "link.safetensors").symlink_to(outside)
    (folder / "door").symlink_to(folder.parent)
    (folder / "loop.safetensors").symlink_to("loop.safetensors")
    shutil.copytree(folder / "spare", folder.with_name("tasks2"))
    os.mkfifo(folder / "pipe.safetensors")
    escapes = ["../outside", "spare/../../outside", str(outside), "link", "door/outside", "../tasks2/other"]
    for request in (*escapes, "loop", "pipe", "", "a\0b", "x" * 5000, "~/light"):
        with pytest.raises(SmtlError, match="not a pack in the task folders"):
            folders.find(request)
    for request in ("light", "light.safetensors", "spare/../light", str(folder / "light.safetensors")):
        assert folders.find(request) == folder / "light.safetensors"


def test_a_single_pack_does_not_open_its_folder(folder):
    folders = TaskFolders([folder.parent / "outside.safetensors"])
    assert folders.find("outside") == folder.parent / "outside.safetensors"
    with pytest.raises(SmtlError, match="not a pack in the task folders"):
        folders.find(str(folder / "light.safetensors"))


def test_links_that_were_there_at_the_start_are_the_owners_choice(folder):
    (folder / "link.safetensors").symlink_to(folder.parent / "outside.safetensors")
    assert TaskFolders([folder]).find("link") == folder / "link.safetensors"


def test_a_drive_that_leaves_an_empty_mount_point_stops_no_task(open_manager, folder):
    mount = folder.with_name("mount")
    mount.symlink_to(folder)
    manager = open_manager(mount)
    with TemporaryDirectory(dir="/dev/shm") as on_another_device:
        mount.unlink()
        mount.symlink_to(on_another_device)
        manager.settle()
        assert list(manager.perception.tasks) == ["light"]


def test_a_task_whose_folder_is_away_is_not_taught_afresh(manager, folder):
    pytest.importorskip("rclpy")
    from smtl_perception.ros.tasks.teaching import Teach, TeachService

    teaching = TeachService(lambda: manager, [], lambda: None, logging.getLogger())
    folder.rename(folder.with_name("away"))
    manager.settle()
    for task in ("light", "new"):
        with pytest.raises(SmtlError, match="missing or not mounted"):
            teaching.handle(Teach.Request(action=Teach.Request.START, task=task, label="Hall"))
    folder.mkdir()
    with pytest.raises(SmtlError, match="would replace all that it knows"):
        teaching.handle(Teach.Request(action=Teach.Request.START, task="light", label="Hall"))
