"""Where state lives, and how it is written so that no reader sees half of it."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from mixpoet.errors import BadInput


def home() -> Path:
    return Path(os.environ.get("MIXPOET_HOME") or platformdirs.user_data_dir("mixpoet")).expanduser().resolve()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_unused(folder: Path, field: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use; name a new or empty folder", field)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `target`, which must be new or empty, if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        folder = Path(scratch, "new")
        folder.mkdir()
        yield folder
        folder.replace(target)


def write_whole(target: Path, content: bytes) -> None:
    """Replace the file in one step, once its bytes are on the disk. A failure leaves the old one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        with Path(scratch, "new").open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(scratch, "new").replace(target)
