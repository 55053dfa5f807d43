from pathlib import Path

import pytest

from mixpoet.errors import BadInput
from mixpoet.training.config import load_config, presets
from mixpoet.training.schedules import moment

JOBS = [str(Path(__file__).parents[2] / "jobs" / name) for name in ("baseline.yaml", "starter-gpu.yaml")]


@pytest.mark.parametrize("spec", [*presets(), *JOBS])
def test_specs_load_and_survive_a_round_trip(spec, tmp_path):
    config = load_config(spec)
    (tmp_path / "again.yaml").write_text(config.as_yaml())
    assert load_config(str(tmp_path / "again.yaml")) == config


def test_paper_has_the_papers_sizes():
    config = load_config("paper")
    model = config.model
    assert (model.hidden_size, model.context_size, model.latent_size, model.embedding_size, model.factor_size) == (
        512,
        512,
        256,
        256,
        64,
    )
    assert (model.window, config.alpha, config.beta, config.batch_size, config.discriminator_updates) == (
        3,
        1,
        1,
        128,
        5,
    )


def test_overrides():
    config = load_config("smoke", ["learning_rate=1e-4", "latent_size=6", "decoding.beam=2", "stages.1.rate=0.5"])
    assert (config.learning_rate, config.model.latent_size, config.decoding.beam, config.stages[1].rate) == (
        1e-4,
        6,
        2,
        0.5,
    )


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("gamma=1", "gamma: unknown key"),
        ("model.depth=1", "model.depth: unknown key"),
        ("alpha=-1", "alpha: .* greater than or equal to 0"),
        ("alpha.x=1", "alpha"),
        ("stages.7.rate=1", "position"),
        ("forms=[haiku]", "forms.0"),
        ("workers=64", "batch_size"),
        ("beta", "key=value"),
        ("beta=[", "YAML"),
    ],
)
def test_a_wrong_override_is_named(override, cause):
    with pytest.raises(BadInput, match=cause):
        load_config("smoke", [override])


def test_schedules():
    config = load_config("smoke", ["steps=1000", "kl_annealing=0.5"])
    moments = [moment(config, step) for step in range(1000)]
    assert [(m.stage, m.stage_step) for m in moments[799:801]] == [(0, 799), (1, 0)]
    assert (moments[249].kl_weight, moments[600].kl_weight) == (0.5, 1)
    assert moments[0].learning_rate < moments[80].learning_rate > moments[799].learning_rate > 0
