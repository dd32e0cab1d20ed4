import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.errors import SmtlError
from smtl_perception.model.pack import Pack

# For each line that it reads, it forks a child that teaches and forgets a label without end.
RESTLESS = """
import os, sys
import numpy as np
from smtl_perception.camera.frame import Frame
from smtl_perception.teaching.teacher import Teacher

teacher = Teacher(sys.argv[1])
for task in teacher.tasks():
    teacher.show(task, "noise").close()
for _ in sys.stdin:
    if not os.fork():
        print(os.getpid(), flush=True)
        while True:
            with teacher.show("things", "noise") as showing:
                showing.add(Frame(np.random.default_rng().integers(255, size=(32, 32, 3), dtype=np.uint8)))
                showing.finish()
            teacher.forget("things", "noise")
    print(os.wait()[1], flush=True)
"""


@contextmanager
def files_up_to(size_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_kill_at_any_moment_loses_nothing(teacher, samples_by_object, teach):
    frames = teacher.folder / "things.taught"
    before, labels = read_dataset(frames), set(teacher.labels("things"))
    prints = [sample.fingerprint() for sample in before]
    teach(teacher, samples_by_object[0][:1], task="rooms", kind="place")
    features = list(teacher.folder.glob("*/.features/*"))
    command = [sys.executable, "-c", RESTLESS, teacher.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        for delay_s in np.random.default_rng(0).uniform(0, 0.4, 15):
            print(file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            time.sleep(delay_s)
            os.kill(child, signal.SIGKILL)
            # A child that found the last one's remains unusable would have ended by itself.
            assert int(parent.stdout.readline()) == signal.SIGKILL
            assert [sample.fingerprint() for sample in read_dataset(frames)[: len(before)]] == prints
            assert labels <= set(Pack.read(teacher.pack_of("things")).header.labels)
    # Another process found them under the same names.
    assert all(file.exists() for file in features)
    teach(teacher, samples_by_object[2][:1])
    assert set(frames.rglob("*.jpg")) == {sample.image for sample in read_dataset(frames)}
    assert not list(frames.rglob(".unfinished"))
    assert not list(frames.rglob(".smtl-*")) + list(teacher.folder.glob(".smtl-*"))


@pytest.mark.parametrize(
    ("size_bytes", "cause"), [(1000, "0000.jpg|showing_0003"), (80_000, "things.safetensors")]
)
def test_a_full_disk_loses_nothing(teacher, samples_by_object, teach, contents, size_bytes, cause):
    before = contents(teacher.folder)
    with pytest.raises(SmtlError, match=f"({cause}).*Make room"), files_up_to(size_bytes):
        teach(teacher, samples_by_object[2][:1])
    assert contents(teacher.folder) == before
    with pytest.raises(SmtlError, match="Make room"), files_up_to(1000):
        teacher.forget("things", samples_by_object[0][0].label)
    assert len(Pack.read(teach(teacher, samples_by_object[2][:1])).header.labels) == 3


def test_a_second_writer_is_refused_only_for_the_same_task(teacher, samples_by_object, teach):
    with teacher.show("things", "new") as showing:
        showing.add(samples_by_object[2][0].load(), samples_by_object[2][0].box)
        for change in (teacher.show, teacher.forget):
            with pytest.raises(SmtlError, match="being taught elsewhere"):
                change("things", samples_by_object[0][0].label)
        teach(teacher, samples_by_object[3][:1], task="others")
        showing.finish()
    assert teacher.labels("things")["new"] == 1
