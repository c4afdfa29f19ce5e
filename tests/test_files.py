import errno

import pytest

from esvm_core.errors import InputError
from esvm_core.files import atomic_write, check_writable


@pytest.mark.parametrize(
    "failure, reported",
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, failure, reported):
    path = tmp_path / "model.npz"
    path.write_bytes(b"earlier")
    with pytest.raises(reported), atomic_write(path) as file:
        file.write(b"half")
        raise failure
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


def test_writing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.npz", tmp_path / "latest.npz"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and path.read_bytes() == b"new" and path.stat().st_mode & 0o77 == 0


@pytest.mark.parametrize("name, cause", [(".", "it is a folder"), ("no/model.npz", "No such")])
def test_an_unwritable_path_is_reported(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"cannot write .*: {cause}"):
        check_writable(tmp_path / name)
