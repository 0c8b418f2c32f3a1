import errno
import os
import shutil
import signal
import sys
from itertools import count

import pytest
from support import start

from drivehouse import DrivehouseError
from drivehouse.warehouse.export import folder

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def tree(root):
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_only_an_earlier_export_is_ever_replaced(clips, read, out):
    out.mkdir()
    (out / "manifest.json").write_text('{"files": []}')
    with pytest.raises(DrivehouseError, match="replaces only an earlier export"):
        clips.export(out, "clips", overwrite=True)
    (out / "manifest.json").unlink()
    clips.export(out, "clips")
    with pytest.raises(DrivehouseError, match="Add --overwrite"):
        clips.export(out, "clips")

    (out / "data" / "mine.parquet").write_text("mine")
    with pytest.raises(DrivehouseError, match=r"also holds data/mine\.parquet"):
        clips.export(out, "clips", overwrite=True)
    (out / "data" / "mine.parquet").unlink()
    clips.export(out, "clips", split="a=1", overwrite=True)
    assert list(read(out)) == ["a"] and list(out.parent.iterdir()) == [out]


def test_the_warehouse_is_never_written_to(clips, out, monkeypatch):
    root = clips.store.root
    before = tree(root)
    out.symlink_to(root / "data")
    for place in (root, root / "data" / "new", root.parent, out):
        with pytest.raises(DrivehouseError, match="one within the other"):
            clips.export(place, "clips", overwrite=True)
    monkeypatch.chdir(out.parent)
    with pytest.raises(DrivehouseError, match="working folder"):
        clips.export(".", "clips")
    clips.export("a b/[é]'s", "clips")
    assert (out.parent / "a b/[é]'s/manifest.json").is_file()
    assert tree(root) == before


def test_a_second_export_to_one_folder_is_refused_and_disturbs_nothing(clips, out):
    with folder.publishing(out, overwrite=False) as staged:
        (staged / "first").touch()
        with pytest.raises(DrivehouseError, match="Another export is writing"):
            clips.export(out, "clips")
    assert list(tree(out)) == ["first"]


@pytest.mark.parametrize("can_exchange", [pytest.param(True, marks=on_linux), False])
def test_a_kill_at_any_step_leaves_one_whole_export(clips, tmp_path, monkeypatch, can_exchange):
    """A kill leaves the disk as it is at that moment, so copy it before every step and go on from each copy."""
    out, moments = tmp_path / "live" / "out", []
    clips.export(out, "clips", table="scenes", limit=1)
    old = tree(out)

    def copying_first(step):
        def copy_then_step(*arguments, **keywords):
            moments.append(shutil.copytree(out.parent, tmp_path / f"moment-{len(moments)}") / "out")
            return step(*arguments, **keywords)

        return copy_then_step

    with monkeypatch.context() as patch:
        for name in ("fsync", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        patch.setattr(folder, "_exchange", copying_first(folder._exchange if can_exchange else lambda *_: False))
        clips.export(out, "clips", table="scenes", split="a=0.5,b=0.5", overwrite=True)
    new = tree(out)

    assert tree(moments[0]) == old and tree(moments[-1]) == new
    assert sum(not moment.exists() for moment in moments) == (0 if can_exchange else 1)
    for moment in moments:
        with pytest.raises(KeyboardInterrupt), folder.publishing(moment, overwrite=True):
            raise KeyboardInterrupt
        assert tree(moment) in (old, new)
        assert list(moment.parent.iterdir()) == [moment]


@on_linux
def test_the_run_after_a_real_kill_needs_no_clean_up(clips, read, out):
    before = "import os; os.fsync = lambda descriptor: os.kill(os.getpid(), 9)"
    process = start(clips, "export", out, "--dataset", "clips", before=before)
    process.communicate()
    assert process.returncode == -signal.SIGKILL and not out.exists()
    clips.export(out, "clips")
    assert len(read(out)["data"]) == 240 and list(out.parent.iterdir()) == [out]


def test_a_full_disk_at_any_step_leaves_one_whole_export(clips, read, out, monkeypatch):
    clips.export(out, "clips", table="scenes", limit=1)
    sizes = []
    for failing in count():
        calls = count()

        def fsync(descriptor, failing=failing, calls=calls):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            clips.export(out, "clips", table="scenes", overwrite=True)
            break
        except DrivehouseError as error:
            assert "No space left" in str(error)
        sizes.append(len(read(out)["data"]))
        assert list(out.parent.iterdir()) == [out]
    assert sizes == [1, 1, 1, 1, 1, 60]  # The last step only syncs the finished swap.


@on_linux
def test_a_file_size_limit_is_reported_and_spares_the_old_export(clips, out):
    clips.export(out, "clips", limit=1)
    old = tree(out)
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    process = start(
        clips,
        "export",
        out,
        "--dataset",
        "clips",
        "--overwrite",
        before=f"import sys; sys.dont_write_bytecode = True; {before}",
    )
    _, stderr = process.communicate()
    assert process.returncode == 1 and "File too large" in stderr and "Traceback" not in stderr
    assert tree(out) == old and list(out.parent.iterdir()) == [out]
