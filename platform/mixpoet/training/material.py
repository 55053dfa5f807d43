"""Everything that a run learns from, made once and handed to each worker."""

from dataclasses import dataclass

import torch

from mixpoet.corpus.store import Corpus
from mixpoet.errors import BadInput
from mixpoet.models.model import PoemModel
from mixpoet.models.styles import GaussianStyle
from mixpoet.poets.bundle import Bundle, Manifest
from mixpoet.poets.tables import Tables
from mixpoet.text.vocabulary import Vocabulary
from mixpoet.training.checkpoint import Checkpoint
from mixpoet.training.config import TrainConfig
from mixpoet.training.examples import Group, encode, thinned
from mixpoet.training.statistics import count_tables, line_bits


@dataclass(frozen=True)
class Material:
    manifest: Manifest
    tables: Tables
    train: list[Group]
    valid: list[Group]
    weights: dict[str, torch.Tensor] | None
    """Those of the model to start from."""

    @property
    def hashes(self) -> dict[str, str]:
        return {
            "data_hash": self.manifest.data_hash,
            "vocabulary_hash": Vocabulary(self.manifest.characters).digest,
        }

    def new_model(self, config: TrainConfig) -> PoemModel:
        model = PoemModel(config.model, self.manifest.factors, Vocabulary(self.manifest.characters).size)
        if self.weights is not None:
            model.load_state_dict(self.weights)
            return model
        # Start from the characters' frequencies, which a bias would take thousands of steps to reach.
        model.output.bias.data.copy_(self.tables.log_frequency)
        if isinstance(model.style, GaussianStyle):
            model.style.bag_bias.data.copy_(self.tables.log_frequency)
        return model

    def bundle_from(self, checkpoint: Checkpoint) -> Bundle:
        model = self.new_model(checkpoint.note.config)
        checkpoint.restore_model(model)
        return self.bundle(model.eval(), checkpoint.note.config, checkpoint.note.metrics)

    def bundle(self, model: PoemModel, config: TrainConfig, metrics: dict[str, float]) -> Bundle:
        # Where the corpus and the first weights lay is no business of whoever gets the bundle.
        training = config.model_dump(mode="json", exclude={"model", "decoding", "corpus", "init"})
        own = {"name": config.name, "config": config.model, "decoding": config.decoding}
        return Bundle(
            self.manifest.model_copy(update={**own, "metrics": metrics, "training": training}),
            model,
            self.tables,
        )


def continuing(config: TrainConfig, parent: Manifest) -> TrainConfig:
    """The spec with the parent's wiring and decoding."""
    return config.model_copy(update={"model": parent.config, "decoding": parent.decoding})


def gather(config: TrainConfig, corpus: Corpus, parent: Bundle | None = None) -> Material:
    factors = config.factors_from(corpus.report.factors)
    config.check_against(factors)
    rows = thinned(corpus.rows("train", forms=config.forms), config.max_poems)
    if not len(rows):
        raise BadInput(f"the corpus has no training poems in the forms {', '.join(config.forms)}", "forms")
    if parent is None:
        vocabulary = Vocabulary.build(rows["text"].to_pylist(), config.vocabulary, min_count=1)
    elif any(name not in factors or set(factors[name]) - set(own) for name, own in parent.manifest.factors.items()):
        raise BadInput(f"its factors {parent.manifest.factors} are not the corpus's {factors}", "init")
    else:
        vocabulary, factors = parent.vocabulary, parent.manifest.factors
    train = encode(rows, vocabulary, factors)
    valid = encode(thinned(corpus.rows("valid", ["whole"], config.forms), config.validation_poems), vocabulary, factors)

    # The search must know every line, also of the poems that this run leaves out.
    lines = line_bits(encode(corpus.table, vocabulary, {}), parent.tables.lines if parent else None)
    if parent is None:
        tables = count_tables(train, [len(classes) for classes in factors.values()], vocabulary.size, lines)
    else:
        tables = parent.tables._replace(lines=lines)
    manifest = Manifest(
        name=config.name,
        config=config.model,
        decoding=config.decoding,
        factors=factors,
        forms=config.forms,
        data_hash=corpus.report.data_hash,
        licence=f"MIT. Trained on: {corpus.report.licence}",
        characters=vocabulary.characters,
    )
    return Material(manifest, tables, train, valid, parent.model.state_dict() if parent else None)
