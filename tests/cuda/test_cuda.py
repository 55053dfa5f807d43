from contextlib import contextmanager

import pytest
import torch
import torch.distributed as dist

from mixpoet.poets import composer
from mixpoet.poets.poet import Poet
from mixpoet.prosody.pasted import check
from mixpoet.text.messages import Request
from mixpoet.training.loop import fit
from mixpoet.training.optimiser import Optimiser
from mixpoet.training.recipes import RECIPES

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]

ONE_FORM = ("forms=[jueju7]", "stages=[{name: only, share: 1}]")


@contextmanager
def no_host_sync():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_learns_from_recorded_graphs(new_run, recipe):
    first, *_, last = fit(new_run(f"recipe={recipe}", "forms=[jueju5, jueju7]", device="cuda"))
    assert last.metrics["valid/prior_nll"] < first.metrics["train/nll"]


def test_replayed_steps_equal_eager_steps(new_run):
    losses = []
    for graphed in (True, False):
        run = new_run("recipe=basic", *ONE_FORM, device="cuda")
        if not graphed:
            run.optimiser = Optimiser(run.optimiser.recipe, run.device)
        losses.append(torch.stack([run.advance().values[0] for _ in range(20)]))
    torch.testing.assert_close(*losses, rtol=0.01, atol=0)


@pytest.mark.parametrize("overrides", [("recipe=aus",), ("recipe=ig", "decoder=transformer", "encoder=bag")])
def test_a_training_step_never_waits_for_the_device(new_run, overrides):
    run = new_run(*overrides, *ONE_FORM, device="cuda")
    for _ in range(3):
        run.advance()
    with no_host_sync():
        terms = [run.advance() for _ in range(5)]
    assert torch.stack([own.values for own in terms]).isfinite().all()


def test_a_run_resumes_on_the_gpu(new_run):
    whole, resumed = (new_run(*ONE_FORM, device="cuda") for _ in range(2))
    for _ in range(10):
        whole.advance()
    resumed.restore(whole.checkpoint())
    nll = whole.advance().names.index("nll")
    resumed.advance()
    for _ in range(5):
        assert resumed.advance().values[nll].item() == pytest.approx(whole.advance().values[nll].item(), rel=0.02)


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
def test_the_search_never_waits_for_the_device(new_run, monkeypatch, decoder):
    search = composer.search
    monkeypatch.setattr(composer, "search", no_host_sync()(search))
    poet = Poet(new_run(f"decoder={decoder}", "noise=0.3", "stock=0.3").bundle(), device="cuda")
    requests = [Request(keyword="春风", form=form, avoid=("山水",), n=3, seed=0) for form in ("jueju5", "lushi7")]
    for response in poet.write_many(requests):
        assert all(check("，".join(poem.lines)).ok and "春风" in "".join(poem.lines) for poem in response.poems)


def test_one_rank_of_nccl_trains_as_no_group_does(new_run, tmp_path):
    *_, alone = fit(new_run(*ONE_FORM, device="cuda"))
    dist.init_process_group("nccl", store=dist.FileStore(str(tmp_path / "store"), 1), rank=0, world_size=1)
    try:
        *_, grouped = fit(new_run(*ONE_FORM, device="cuda"))
    finally:
        dist.destroy_process_group()
    assert grouped.metrics["valid/nll"] == pytest.approx(alone.metrics["valid/nll"], rel=0.02)
