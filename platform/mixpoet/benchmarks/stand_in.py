"""A preset's untrained model and made-up poems. Speed depends on neither the weights nor the sense."""

import numpy as np

from mixpoet.corpus.keywords import KEYWORDS
from mixpoet.poets.bundle import Bundle
from mixpoet.prosody.forms import FORMS
from mixpoet.text.vocabulary import SPECIALS, Vocabulary
from mixpoet.training.config import TrainConfig
from mixpoet.training.examples import Group
from mixpoet.training.statistics import count_tables
from mixpoet.training.verse import VerseMaterial


def stand_in(config: TrainConfig, shipped: Bundle, poems: int = 8192) -> VerseMaterial:
    """Seven-character quatrains, drawn with the real characters and their real frequencies."""
    vocabulary, form = (
        Vocabulary(shipped.manifest.characters[: config.vocabulary - SPECIALS]),
        FORMS["jueju7"],
    )
    random, factors = np.random.default_rng(0), config.factors_from(shipped.manifest.factors)
    chances = shipped.tables.log_frequency[SPECIALS : SPECIALS + len(vocabulary.characters)].double().softmax(0)
    tokens = SPECIALS + random.choice(len(chances), (poems, form.lines, form.length), p=chances.numpy())
    classes = [len(own) for own in factors.values()]
    labels = random.integers(classes, size=(poems, len(classes))) if classes else np.zeros((poems, 0))
    group = Group(
        tokens.astype(np.int16),
        tokens[:, :KEYWORDS, :2].astype(np.int16),
        np.where(random.random(labels.shape) < 0.2, labels, -1).astype(np.int16),
        genre=np.zeros(poems, dtype=np.int8),
        kind=np.zeros(poems, dtype=np.int8),
        is_background=np.zeros(poems, dtype=bool),
    )
    tables = count_tables([group], classes, vocabulary.size, shipped.tables.lines)
    manifest = shipped.manifest.model_copy(update={"characters": vocabulary.characters, "factors": factors})
    return VerseMaterial(manifest, tables, [group], [], None)
