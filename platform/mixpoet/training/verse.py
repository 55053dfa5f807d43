"""What a model of Chinese verse learns from."""

from dataclasses import dataclass

import pyarrow as pa
import torch

from mixpoet.corpus.store import Corpus, joined_factors
from mixpoet.decoding.masks import BookMasks
from mixpoet.errors import BadInput
from mixpoet.models.config import Factors
from mixpoet.models.model import PoemModel
from mixpoet.models.styles import GaussianStyle
from mixpoet.poets.bundle import Bundle
from mixpoet.poets.manifest import Manifest
from mixpoet.poets.tables import Tables
from mixpoet.prosody.books import get_book
from mixpoet.text.messages import Request
from mixpoet.text.vocabulary import Vocabulary
from mixpoet.training.batches import Batches
from mixpoet.training.config import TrainConfig
from mixpoet.training.examples import Group, encode, own_rows, thinned
from mixpoet.training.growth import grown_config, inherit
from mixpoet.training.material import Material, training_keys
from mixpoet.training.recipes import RECIPES
from mixpoet.training.recipes.base import VerseRecipe
from mixpoet.training.statistics import count_tables, grown_tables, line_bits
from mixpoet.training.validation import validate

_SAMPLE_KEYWORDS = ("春风", "明月", "孤城", "江村")


@dataclass(frozen=True)
class VerseMaterial(Material[PoemModel]):
    manifest: Manifest
    tables: Tables
    train: list[Group]
    valid: list[Group]
    parent: Bundle | None
    """The model to start from."""

    @property
    def hashes(self) -> dict[str, str]:
        return {
            "data_hash": self.manifest.data_hash,
            "vocabulary_hash": Vocabulary(self.manifest.characters).digest,
        }

    def new_model(self, config: TrainConfig) -> PoemModel:
        model = PoemModel(config.model, self.manifest.factors, Vocabulary(self.manifest.characters).size)
        if self.parent:
            inherit(model, self.parent, self.manifest.characters != self.parent.manifest.characters)
            return model
        # Start from the characters' frequencies, which a bias would take thousands of steps to reach.
        model.output.bias.data.copy_(self.tables.log_frequency)
        if isinstance(model.style, GaussianStyle):
            model.style.bag_bias.data.copy_(self.tables.log_frequency)
        return model

    def recipe(self, model: PoemModel, config: TrainConfig) -> VerseRecipe:
        return RECIPES[config.model.recipe](model, config)

    def batches(self, config: TrainConfig, stage: int) -> Batches:
        vocabulary = Vocabulary(self.manifest.characters)
        masks = BookMasks(get_book("pingshui"), vocabulary, self.tables.doubled, torch.device("cpu"))
        return Batches(self.train, config, stage, masks.first_rhyme)

    def validate(self, model: PoemModel) -> dict[str, float]:
        return validate(model, self.valid)

    def sample_requests(self, config: TrainConfig) -> list[Request]:
        return [Request(keyword=keyword, form=config.sample_form, seed=0) for keyword in _SAMPLE_KEYWORDS]

    def bundle(self, model: PoemModel, config: TrainConfig, metrics: dict[str, float]) -> Bundle:
        own = {"name": config.name, "config": config.model, "decoding": config.decoding}
        return Bundle(
            self.manifest.model_copy(update={**own, "metrics": metrics, "training": training_keys(config)}),
            model,
            self.tables,
        )


def continuing(config: TrainConfig, parent: Manifest, available: Factors | None = None) -> TrainConfig:
    """The spec with the parent's wiring and decoding, and room for the `available` factors."""
    model = grown_config(parent.config, parent.factors, joined_factors(parent.factors, available or {}))
    return config.model_copy(update={"model": model, "decoding": parent.decoding})


def _vocabulary(config: TrainConfig, rows: pa.Table, parent: Bundle | None) -> Vocabulary:
    if parent is None:
        return Vocabulary.build(rows["text"].to_pylist(), config.vocabulary, min_count=1)
    met, old = Vocabulary.build(own_rows(rows)["text"].to_pylist(), 2**16, min_count=1), parent.vocabulary
    return Vocabulary(
        old.characters + "".join([c for c in met.characters if c not in old.ids][: config.new_characters])
    )


def gather(config: TrainConfig, corpus: Corpus, parent: Bundle | None = None) -> VerseMaterial:
    """With a parent, `config` must be `continuing` it."""
    factors = joined_factors(parent.manifest.factors if parent else {}, config.factors_from(corpus.report.factors))
    config.check_against(factors)
    rows = thinned(corpus.rows("train", forms=config.forms), config.max_poems)
    if not len(own_rows(rows)):
        raise BadInput(f"the corpus has no training poems in the forms {', '.join(config.forms)}", "forms")
    vocabulary = _vocabulary(config, rows, parent)
    train = encode(rows, vocabulary, factors)
    valid = encode(thinned(corpus.rows("valid", ["whole"], config.forms), config.validation_poems), vocabulary, factors)

    # The search must know every line, also of the poems that this run leaves out.
    lines = line_bits(encode(corpus.table, vocabulary, {}), parent.tables.lines if parent else None)
    tables = count_tables(train, [len(classes) for classes in factors.values()], vocabulary.size, lines)
    tables = grown_tables(parent, factors, train, tables, config.new_pull) if parent else tables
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
    return VerseMaterial(manifest, tables, train, valid, parent)
