import errno
from pathlib import Path

import pytest

from riskbook.errors import InputError
from riskbook.files import MANIFEST, output_file, output_folder


def contents(folder):
    files = (f for f in folder.rglob("*") if f.is_file() and f.name != MANIFEST)
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def publish(folder, files, overwrite=False, error=None):
    with output_folder(folder, files, overwrite) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)
        if error:
            raise error


def test_overwriting_replaces_our_files_and_keeps_theirs(tmp_path):
    out = tmp_path / "new" / "results"
    publish(out, {"report.html": "1", "eu/a.csv": "1", "par4/a.csv": "1"})
    (out / "eu" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        publish(out, {"other.html": "2"}, error=AssertionError("refused too late"))
    publish(out, {"report.html": "2"}, overwrite=True)
    assert contents(out) == {"report.html": "2", "eu/notes.txt": "mine"}
    assert not (out / "par4").exists()


@pytest.mark.parametrize("theirs", ["eu", "report.html"])
def test_their_file_in_the_way_is_never_replaced(tmp_path, theirs):
    (tmp_path / theirs).write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        publish(tmp_path, {"report.html": "1", "eu/a.csv": "1"}, overwrite=True)
    assert contents(tmp_path) == {theirs: "mine"}


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
@pytest.mark.parametrize("moves", range(7))
def test_failing_at_any_step_leaves_earlier_results_whole(tmp_path, monkeypatch, error, moves):
    before = {"report.html": "1", "eu/a.csv": "1"}
    publish(tmp_path, before)
    rename, count = Path.rename, iter(range(1, 99))

    def fragile(source, target):
        if next(count) == moves:
            raise error
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", fragile)
    with pytest.raises((KeyboardInterrupt, InputError)):
        publish(tmp_path, {"report.html": "2", "eu/a.csv": "2"}, True, None if moves else error)
    assert contents(tmp_path) == before
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "eu", MANIFEST}


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "a.csv"
    with output_file(path) as scratch:
        scratch.write_text("1")
    with pytest.raises(KeyboardInterrupt), output_file(path, overwrite=True) as scratch:
        scratch.write_text("2")
        raise KeyboardInterrupt
    for target, message in [(path, "exists"), (tmp_path, "folder"), (path / "b", "is a file")]:
        with pytest.raises(InputError, match=message), output_file(target):
            pytest.fail("refused too late")
    assert contents(tmp_path) == {"a.csv": "1"}
