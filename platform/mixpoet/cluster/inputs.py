"""What a spec names, brought here: its corpus, the model that it starts from, and its judges."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

from mixpoet.corpus.prepare import prepare_default
from mixpoet.corpus.prose.prepare import prepare_dutch
from mixpoet.corpus.prose.store import ProseCorpus, open_prose
from mixpoet.corpus.store import DEFAULT, REPORT_FILE, Corpus, default_folder, open_corpus
from mixpoet.errors import BadInput
from mixpoet.evaluation.fluency import Scorer
from mixpoet.evaluation.panel import Panel, Protocol, convene, outside_judges
from mixpoet.models.kernels import pick_device
from mixpoet.poets.bundle import Bundle, load_bundle
from mixpoet.poets.kinds import open_bundle
from mixpoet.poets.manifest import Manifest
from mixpoet.references import SCORER, local_path, model_folder
from mixpoet.training.config import TrainConfig
from mixpoet.training.material import Material
from mixpoet.training.prose.material import gather_prose
from mixpoet.training.verse import continuing, gather

Gatherer = Callable[[TrainConfig], Material[Any]]


def corpus_at(reference: str | None, background: str | None = None) -> Corpus:
    """The default corpus is prepared on first use."""
    if reference and background:
        return corpus_at(reference).joined(corpus_at(None if background == DEFAULT else background))
    if reference is None and not (default_folder() / REPORT_FILE).exists():
        prepare_default(default_folder())
    return open_corpus(default_folder() if reference is None else local_path(reference))


def background_of(manifests: Iterable[Manifest]) -> str | None:
    """A model that was trained beside the default corpus is judged beside it, so that all its factors have judges."""
    return DEFAULT if any(manifest.training.get("background") == DEFAULT for manifest in manifests) else None


def prose_at(reference: str | None, language: str | None = None) -> ProseCorpus:
    """The default is the Dutch books. With `language`, a corpus in any other is refused."""
    if reference is None and language not in (None, "nl"):
        raise BadInput(f"there is no default corpus in {language}; name the model's own", "corpus")
    if reference is None and not (default_folder("nl") / REPORT_FILE).exists():
        prepare_dutch(default_folder("nl"))
    corpus = open_prose(default_folder("nl") if reference is None else local_path(reference))
    if language not in (None, corpus.report.language.name):
        raise BadInput(f"it is in {corpus.report.language.name}, and the model in {language}", "corpus")
    return corpus


def panel_for(
    corpus: Corpus,
    protocol: Protocol,
    scorer: str = SCORER,
    device: str = "cpu",
    labelled: Sequence[str] = (),
    factors: Collection[str] = (),
) -> Panel:
    """`labelled` are files of poems with labels of their own, for a second set of judges of `factors`."""
    instrument = Scorer(load_bundle(model_folder(scorer)), pick_device(device))
    others = {}
    if labelled:
        others["outside"] = outside_judges(
            [local_path(file) for file in labelled], [*dict.fromkeys([*corpus.report.factors, *factors])]
        )
    return convene(corpus, instrument, protocol, others)


def sources_of(config: TrainConfig) -> tuple[TrainConfig, Corpus | ProseCorpus, Gatherer]:
    """With `init`, the config that comes back has that model's wiring."""
    parent = open_bundle(model_folder(config.init)) if config.init else None
    if isinstance(parent, Bundle | None) and config.prose is None:
        corpus = corpus_at(config.corpus, config.background)
        config = continuing(config, parent.manifest, corpus.report.factors) if parent else config
        return config, corpus, partial(gather, corpus=corpus, parent=parent)
    if isinstance(parent, Bundle) or config.prose is None:
        raise BadInput(f"of {config.init} and the spec, one is for prose and the other for Chinese verse", "init")
    prose = prose_at(config.corpus, parent.manifest.language.name if parent else None)
    config = config.model_copy(update={"prose": parent.manifest.config}) if parent else config
    return config, prose, partial(gather_prose, corpus=prose, parent=parent)


def material_for(config: TrainConfig) -> tuple[TrainConfig, Material[Any]]:
    config, _, gatherer = sources_of(config)
    return config, gatherer(config)
