"""The model that a replica writes with, kept in step with its alias."""

import logging
from pathlib import Path

from mixpoet.errors import MixpoetError
from mixpoet.files import write_whole
from mixpoet.models.kernels import pick_device
from mixpoet.poets.kinds import open_bundle, poet_of
from mixpoet.references import REGISTRY, model_folder
from mixpoet.service.config import ServeConfig

_log = logging.getLogger("ray.serve")


class Follower:
    """A new version takes over only once it has loaded and written a poem. Until then the old one serves.

    The last good version is noted on disk, so that a replica which starts while MLflow is down, or while the
    alias points at a broken version, serves what its siblings do.
    """

    def __init__(self, name: str, reference: str, config: ServeConfig) -> None:
        self.name, self.reference, self.config = name, reference, config
        self.follows = reference.startswith(REGISTRY) and "@" in reference
        self._last_failure = ""
        try:
            self._adopt(model_folder(reference))
        except MixpoetError as error:
            if not (reference.startswith(REGISTRY) and self._note.is_file()):
                raise
            _log.warning("%s: %s; serving the last good version", reference, error)
            self._adopt(Path(self._note.read_text("utf-8")))

    @property
    def _note(self) -> Path:
        from mixpoet.tracking.registry import cache_folder

        return cache_folder(self.reference).with_suffix(".last-good")

    def _adopt(self, folder: Path) -> None:
        device = pick_device("cuda" if self.config.gpus else "cpu")
        poet = poet_of(open_bundle(folder), self.name, device, blocklist=self.config.blocklist)
        poet.write(seed=0)
        self.poet, self._folder = poet, folder
        if self.reference.startswith(REGISTRY):
            write_whole(self._note, str(folder).encode())

    def refresh(self) -> None:
        try:
            if (folder := model_folder(self.reference)) != self._folder:
                self._adopt(folder)
                _log.info("%s now serves version %s", self.name, self.poet.version)
        except Exception as error:  # whatever is wrong with MLflow or the new version, the old one goes on
            if str(error) != self._last_failure:
                _log.warning("%s: %s; still serving version %s", self.reference, error, self.poet.version)
            self._last_failure = str(error)
