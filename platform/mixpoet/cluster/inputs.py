"""What a spec names, brought here: its corpus, the model that it starts from, and its judges."""

from collections.abc import Sequence

from mixpoet.corpus.prepare import prepare_default
from mixpoet.corpus.store import REPORT_FILE, Corpus, default_folder, open_corpus
from mixpoet.evaluation.fluency import Scorer
from mixpoet.evaluation.panel import Panel, Protocol, convene, outside_judges
from mixpoet.models.kernels import pick_device
from mixpoet.poets.bundle import Bundle, load_bundle
from mixpoet.references import SCORER, local_path, model_folder
from mixpoet.training.config import TrainConfig
from mixpoet.training.material import Material, continuing, gather


def corpus_at(reference: str | None) -> Corpus:
    """The default corpus is prepared on first use."""
    if reference is None and not (default_folder() / REPORT_FILE).exists():
        prepare_default(default_folder())
    return open_corpus(default_folder() if reference is None else local_path(reference))


def panel_for(
    corpus: Corpus,
    protocol: Protocol,
    scorer: str = SCORER,
    device: str = "cpu",
    labelled: Sequence[str] = (),
) -> Panel:
    """`labelled` are files of poems with labels of their own, for a second set of judges."""
    instrument = Scorer(load_bundle(model_folder(scorer)), pick_device(device))
    others = {}
    if labelled:
        others["outside"] = outside_judges([local_path(file) for file in labelled], corpus.report.factors)
    return convene(corpus, instrument, protocol, others)


def parent_of(config: TrainConfig) -> tuple[TrainConfig, Bundle | None]:
    """With `init`, the config that comes back has that model's wiring."""
    parent = load_bundle(model_folder(config.init)) if config.init else None
    return continuing(config, parent.manifest) if parent else config, parent


def material_for(config: TrainConfig) -> tuple[TrainConfig, Material]:
    config, parent = parent_of(config)
    return config, gather(config, corpus_at(config.corpus), parent)
