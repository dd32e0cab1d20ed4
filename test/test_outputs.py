import subprocess
import sys

import pytest

from smtl_perception import SmtlError
from smtl_perception.outputs import require_writable, staged


def write_pack(path, text):
    path.write_text(text)


def write_bag(path, text):
    path.mkdir()
    (path / "metadata.yaml").write_text(text)


def contents(folder):
    return sorted(file.read_text() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("write", [write_pack, write_bag])
def test_an_output_that_appears_meanwhile_is_left_alone_and_no_work_is_lost(tmp_path, write):
    def job():
        with staged(tmp_path / "out") as draft:
            write(draft, "ours")
            write(tmp_path / "out", "theirs")

    with pytest.raises(SmtlError, match="appeared in the meantime") as caught:
        job()
    (kept,) = tmp_path.glob("out-new-*")
    assert str(kept / "out") in str(caught.value)
    assert (contents(kept), contents(tmp_path)) == (["ours"], ["ours", "theirs"])


def test_only_a_file_is_replaced_and_only_when_asked(tmp_path):
    write_pack(tmp_path / "pack", "old")
    write_bag(tmp_path / "bag", "bag")
    (tmp_path / "link").symlink_to("unmounted")
    for name, replace in (("pack", False), ("link", False), ("bag", True)):
        with pytest.raises(SmtlError, match=f"{name} already exists"):
            require_writable(tmp_path / name, replace=replace)
    with staged(tmp_path / "pack", replace=True) as draft:
        write_pack(draft, "new")
    assert contents(tmp_path) == ["bag", "new"]


def test_an_interrupted_job_leaves_the_old_file_and_nothing_else(tmp_path):
    def job():
        with staged(tmp_path / "pack", replace=True) as draft:
            write_pack(draft, "half")
            raise KeyboardInterrupt

    write_pack(tmp_path / "pack", "old")
    with pytest.raises(KeyboardInterrupt):
        job()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


KILLED = """
import os, pathlib, sys
from smtl_perception.outputs import staged

with staged(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(0)
"""


def test_a_killed_jobs_draft_is_cleared_away_and_a_running_jobs_is_not(tmp_path):
    with staged(tmp_path / "slow") as draft:
        write_pack(draft, "slow")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed"], check=True)
        assert contents(tmp_path) == ["half", "slow"]
        require_writable(tmp_path / "next")
        assert contents(tmp_path) == ["slow"]
    assert [file.name for file in tmp_path.iterdir()] == ["slow"]
