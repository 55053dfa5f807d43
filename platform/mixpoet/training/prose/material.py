"""What a poet learns from prose: the stream of its words, and the tables that are counted from it."""

import hashlib
from dataclasses import dataclass

import numpy as np
import torch

from mixpoet.corpus.prose.store import ProseCorpus
from mixpoet.corpus.prose.tokens import Stream, choose_vocabulary, encode
from mixpoet.decoding.prose.lexicon import Usage
from mixpoet.errors import BadInput
from mixpoet.evaluation.prose.perplexity import surprisals
from mixpoet.models.config import ProseConfig
from mixpoet.models.ngrams import Trigram
from mixpoet.models.prose import ProseModel
from mixpoet.poets.manifest import ProseManifest
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.prosody.sounds import Sounds
from mixpoet.text.messages import Request
from mixpoet.training.config import TrainConfig
from mixpoet.training.material import Material, training_keys
from mixpoet.training.prose.recipe import PassageBatches, SampledLikelihood
from mixpoet.training.prose.statistics import copy_bits, count_tables, hear_words

_VALIDATION_TOKENS, _SAMPLES = 32_768, 3
_PRUNED_FROM = 1_000_000
"""Tokens. In a smaller corpus the trigram model keeps what was seen only once."""


@dataclass(frozen=True)
class ProseMaterial(Material[ProseModel]):
    manifest: ProseManifest
    trigram: Trigram
    sounds: Sounds
    tables: Usage
    train: Stream
    valid: Stream
    weights: dict[str, torch.Tensor] | None

    @property
    def hashes(self) -> dict[str, str]:
        vocabulary = hashlib.sha256(" ".join(self.tables.words).encode()).hexdigest()
        return {"data_hash": self.manifest.data_hash, "vocabulary_hash": vocabulary}

    def new_model(self, config: TrainConfig) -> ProseModel:
        model = ProseModel(self.manifest.config, len(self.tables.words))
        if self.weights is not None:
            model.load_state_dict(self.weights)
        else:
            counts = np.bincount(self.train.tokens, minlength=len(self.tables.words)) + 1
            model.output.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))
        return model

    def recipe(self, model: ProseModel, config: TrainConfig) -> SampledLikelihood:
        return SampledLikelihood(model, config)

    def batches(self, config: TrainConfig, stage: int) -> PassageBatches:
        return PassageBatches(self.train, len(self.tables.words), config, self.manifest.config, stage)

    def validate(self, model: ProseModel) -> dict[str, float]:
        """Nats a token: of the network alone, and as it writes, with the trigram model."""
        alone, mixed = surprisals(model, self.trigram, self.valid.backwards()[:_VALIDATION_TOKENS])
        return {"nll": float(alone.mean()), "prior_nll": float(mixed.mean())}

    def sample_requests(self, config: TrainConfig) -> list[Request]:
        strongest = self.tables.words[self.tables.topics[:_SAMPLES].argmax(1)]
        return [Request(keyword=str(word), seed=0) for word in strongest]

    def bundle(self, model: ProseModel, config: TrainConfig, metrics: dict[str, float]) -> ProseBundle:
        manifest = self.manifest.model_copy(update={"metrics": metrics, "training": training_keys(config)})
        return ProseBundle(manifest, model, self.trigram, self.sounds, self.tables)


def gather_prose(config: TrainConfig, corpus: ProseCorpus, parent: ProseBundle | None = None) -> ProseMaterial:
    """With a parent, the network and its vocabulary are the parent's. Topics and trigrams are the corpus's."""
    rows, language, prose = corpus.rows("train"), corpus.report.language, config.prose or ProseConfig()
    words = (
        parent.tables.words.tolist()
        if parent
        else choose_vocabulary(rows["text"], corpus.words["word"], config.vocabulary)
    )
    train, held_out = encode(rows["text"], words), corpus.rows("valid")
    if not len(held_out):
        raise BadInput("the corpus has too few paragraphs for any to be held out", "corpus")
    sounds = hear_words(corpus.words, language, parent.sounds if parent else None)
    copies = copy_bits(encode(corpus.table["text"], words), parent.tables.copies if parent else None)
    tables = count_tables(train, rows["paragraph"].to_numpy(), words, sounds, language, prose.topics, copies)
    trigram = Trigram.estimate(train.backwards(), len(words), 1 + (len(train.tokens) > _PRUNED_FROM))
    manifest = ProseManifest(
        name=config.name,
        config=prose,
        data_hash=corpus.report.data_hash,
        licence=f"MIT. Trained on: {corpus.report.licence}",
        language=language,
    )
    # As a bundle stores it, so that the measures of a run are those of its result.
    stored, weights = Trigram.from_arrays(trigram.arrays()), parent.model.state_dict() if parent else None
    return ProseMaterial(manifest, stored, sounds, tables, train, encode(held_out["text"], words), weights)
