"""Where checkpoints are kept: the last two, and the best."""

import errno
import hashlib
import logging
import math
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.files import write_whole
from mixpoet.training.checkpoint import Checkpoint, Note

STATE_FILE = "state.safetensors"
NOTE_FILE = "checkpoint.json"
_TURNS, _BEST = ("a", "b"), "best"


def _loss(checkpoint: Checkpoint | None) -> float:
    return checkpoint.note.metrics.get("prior_nll", math.inf) if checkpoint else math.inf


class Shelf:
    """Two slots take turns, so that one whole checkpoint outlasts any failed write.

    A slot's note holds the checksum and is written last. `mirror` copies a slot's files elsewhere, in their order.
    """

    def __init__(self, folder: Path, mirror: Callable[[Sequence[Path]], None] | None = None) -> None:
        self.folder, self._mirror = folder, mirror
        found = {name: _read(folder / name) for name in (*_TURNS, _BEST) if (folder / name / NOTE_FILE).exists()}
        whole = {name: checkpoint for name, checkpoint in found.items() if checkpoint}
        if found and not whole:
            raise BadInput("every checkpoint of this run is damaged", "resume", "broken_checkpoint")
        newest = max(whole, key=lambda name: whole[name].note.step, default=None)
        self.latest = whole[newest] if newest else None
        self.best = min(whole.values(), key=_loss, default=None)
        self._next, self._best_is_stored = int(newest == _TURNS[0]), _loss(whole.get(_BEST)) <= _loss(self.best)

    def put(self, checkpoint: Checkpoint) -> None:
        """After a failure it may be called again, with the same checkpoint or a later one."""
        self._write(_TURNS[self._next], checkpoint)
        self._next, self.latest = 1 - self._next, checkpoint
        if self.best is None or _loss(checkpoint) < _loss(self.best):
            self.best, self._best_is_stored = checkpoint, False
        if not self._best_is_stored:
            self._write(_BEST, self.best)
            self._best_is_stored = True

    def result(self, which: str) -> Checkpoint:
        if (checkpoint := self.best if which == _BEST else self.latest) is None:
            raise MixpoetError("the run ended without a checkpoint")
        return checkpoint

    def _write(self, name: str, checkpoint: Checkpoint) -> None:
        slot = self.folder / name
        shutil.rmtree(slot, ignore_errors=True)
        try:
            write_whole(slot / STATE_FILE, checkpoint.state)
            write_whole(slot / NOTE_FILE, checkpoint.note.model_dump_json(indent=2).encode())
        except OSError as error:
            shutil.rmtree(slot, ignore_errors=True)
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            problem = f"the disk of {self.folder} is full" if is_full else f"{self.folder}: {error.strerror}"
            kept = f"The one of step {self.latest.note.step} is whole" if self.latest else "There is none yet"
            size = f"a checkpoint takes {len(checkpoint.state) / 1e6:.1f} MB, and three are kept"
            raise MixpoetError(f"{problem}; {size}. {kept}: make room, then --resume", code="disk") from None
        if self._mirror:
            self._mirror([slot / STATE_FILE, slot / NOTE_FILE])


def _read(folder: Path) -> Checkpoint | None:
    try:
        checkpoint = Checkpoint(Note.parse((folder / NOTE_FILE).read_bytes()), (folder / STATE_FILE).read_bytes())
        if hashlib.sha256(checkpoint.state).hexdigest() != checkpoint.note.checksum:
            raise BadInput("its checksum differs")
    except (OSError, BadInput) as error:
        logging.getLogger(__name__).warning("Skipping the damaged checkpoint %s: %s", folder.name, error)
        return None
    return checkpoint
