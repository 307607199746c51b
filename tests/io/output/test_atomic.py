import errno
import os

import pytest

from phonclass.errors import PhonclassError
from phonclass.io import atomic_write, refuse_overwrite


def test_the_file_appears_at_the_end_with_usual_permissions(write, tmp_path):
    path = tmp_path / "new/folder/x.csv"
    with atomic_write(path, durable=True) as file:
        file.write("ʃ\n")
        assert not path.exists()
    assert path.read_bytes() == "ʃ\n".encode()
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode == write("plain", "").stat().st_mode


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), PhonclassError)],
)
def test_a_failure_leaves_the_old_file_alone(write, tmp_path, failure, raised):
    path = write("x.csv", "old")
    with pytest.raises(raised), atomic_write(path) as file:
        file.write("new")
        raise failure
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.posix
def test_links_and_pipes_are_written_through(write, tmp_path):
    target, link, fifo = write("target", "old"), tmp_path / "link", tmp_path / "fifo"
    link.symlink_to(target)
    os.mkfifo(fifo)
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, fifo):
            with atomic_write(path, binary=True) as file:
                file.write(b"new")
        assert (target.read_bytes(), reader.read()) == (b"new", b"new")
    assert link.is_symlink() and fifo.is_fifo()


@pytest.mark.posix
def test_an_input_is_never_an_output(write, tmp_path):
    source = write("x.lab", "")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    refuse_overwrite([write("other", ""), tmp_path / "new"], [source, None])
    for name in ("x.lab", "soft", "hard", "new/../x.lab"):
        with pytest.raises(PhonclassError, match="overwrite the input"):
            refuse_overwrite([tmp_path / name], [source])


@pytest.mark.posix
def test_standard_output_keeps_its_place(capfd):
    os.write(1, b"before ")
    with atomic_write("/dev/stdout") as file:
        file.write("result")
    os.write(1, b" after")
    assert capfd.readouterr().out == "before result after"
