"""Reading that names the file when it fails, and writing that never leaves half a file."""

from __future__ import annotations

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from esvm_core.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def blame(culprit: FilePath, *errors: type[Exception]) -> Iterator[None]:
    """Report an OSError, a ValueError or one of ``errors`` as the line "culprit: cause"."""
    errors += (OSError, ValueError)
    try:
        yield
    except errors as error:
        cause = getattr(error, "strerror", None) or str(error)
        if isinstance(error, KeyError):
            cause = f"{cause} is missing"
        raise InputError(" ".join(f"{culprit}: {cause}".splitlines())) from error


def check_file(path: Path, limit: int) -> None:
    """Refuse anything but a regular file of at most ``limit`` bytes."""
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{size:,} bytes is over the limit of {limit:,}")
    if not path.is_file():
        raise InputError("not a regular file")


def read_bytes(path: Path, limit: int) -> bytes:
    """The contents of a file that passes `check_file`."""
    check_file(path, limit)
    return path.read_bytes()


def safe_name(text: str) -> str:
    """A label as part of a file name: slashes, spaces and the like become %2F, %20 and so on."""
    return re.sub(r"[^\w.-]", lambda found: quote(found[0], safe=""), text)


def make_folder(path: FilePath) -> None:
    """Create a folder for output, and fail now if it cannot be written to."""
    with blame(f"cannot write to {path}"):
        Path(path).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()


def check_writable(path: FilePath) -> None:
    """Fail now if `atomic_write` could not create ``path`` later."""
    target = Path(path).resolve()
    with blame(f"cannot write {path}"):
        if target.exists() and not target.is_file():
            raise InputError("it is a folder" if target.is_dir() else "not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError("it is read-only")
        tempfile.TemporaryFile(dir=target.parent).close()


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces ``path`` only once it is complete and on the disk."""
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".esvm-{secrets.token_hex(6)}.part")
    try:
        with blame(f"cannot write {path}"):
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
