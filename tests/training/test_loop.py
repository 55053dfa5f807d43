import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.distributed as dist

from mixpoet.corpus.prepare import prepare
from mixpoet.corpus.records import Record
from mixpoet.corpus.store import open_corpus
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.poets.poet import Poet
from mixpoet.training.batches import Batches
from mixpoet.training.config import load_config
from mixpoet.training.loop import Run, fit
from mixpoet.training.recipes import RECIPES
from mixpoet.training.shelf import STATE_FILE, Shelf
from mixpoet.training.validation import validate
from mixpoet.training.verse import gather

SHORT = ("steps=8", "checkpoint_every=4", "batch_size=8", "forms=[jueju5, lushi5]", "dropout=0.1")


def weights(run):
    return torch.cat([value.flatten() for value in run.optimiser.recipe.state_dict().values()])


@pytest.mark.parametrize(
    "overrides", [("recipe=aus",), ("recipe=ig",), ("recipe=ig", "decoder=transformer", "encoder=bag")]
)
def test_mixpoet_learns_and_the_factor_changes_the_poem(new_run, own_characters, overrides):
    run = new_run(*overrides, "steps=300", "checkpoint_every=300", "forms=[jueju5]", "alpha=10")
    before = validate(run.model.eval(), run.material.valid)["prior_nll"]
    *_, last = fit(run)
    assert last.metrics["valid/prior_nll"] < before - 0.3
    assert last.metrics["valid/f1.experience"] > 0.9
    poet, classes = Poet(run.bundle()), run.material.manifest.factors["experience"]
    for asked in classes:
        poems = poet.write(form="jueju5", mix={"experience": asked}, n=8, seed=0).poems
        text = "".join(line for poem in poems for line in poem.lines)
        assert max(classes, key=lambda name: sum(char in own_characters[name] for char in text)) == asked


@pytest.mark.parametrize("recipe", ["basic", "fbasic", "cvae", "uspg", "mrl"])
def test_the_baselines_learn(new_run, recipe):
    stages = "stages=[{name: a, share: 9, likelihood_only: true}, {name: b, share: 1, rate: 0.1}]"
    run = new_run(f"recipe={recipe}", "steps=80", "checkpoint_every=80", "forms=[jueju5]", stages)
    before = validate(run.model.eval(), run.material.valid)["prior_nll"]
    *_, last = fit(run)
    assert last.metrics["valid/prior_nll"] < before - 0.1


@pytest.mark.parametrize("recipe", RECIPES)
def test_resumed_equals_uninterrupted(new_run, recipe):
    whole, resumed = new_run(f"recipe={recipe}", *SHORT), new_run(f"recipe={recipe}", *SHORT)
    halfway, _ = [progress.checkpoint for progress in fit(whole) if progress.checkpoint]
    resumed.restore(halfway)
    list(fit(resumed))
    assert torch.equal(weights(resumed), weights(whole))


def _worker(rank, config, material, folder):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.FileStore(str(folder / "store"), 2), rank=rank, world_size=2)
    run = Run(config, material, torch.device("cpu"), rank)
    list(fit(run))
    np.save(folder / f"{rank}.npy", weights(run).numpy())


def on_two_workers(run, folder, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])
    folder.mkdir(exist_ok=True)
    job = pickle.dumps((run.config.model_copy(update={"workers": 2}), run.material, folder))
    workers = [subprocess.Popen([sys.executable, __file__, str(rank)], stdin=subprocess.PIPE) for rank in (0, 1)]
    for worker in workers:
        worker.stdin.write(job)
        worker.stdin.close()
    assert [worker.wait(120) for worker in workers] == [0, 0]
    return [torch.from_numpy(np.load(folder / f"{rank}.npy")) for rank in (0, 1)]


def test_two_workers_end_with_equal_weights(new_run, tmp_path, monkeypatch):
    run = new_run(*SHORT)
    first, second = on_two_workers(run, tmp_path, monkeypatch)
    assert torch.equal(first, second)
    assert not torch.equal(first, weights(run))


def test_two_workers_take_the_step_that_one_does(new_run, tmp_path, monkeypatch):
    run = new_run(*SHORT, "recipe=fbasic", "dropout=0", "batch_size=7")
    first, _ = on_two_workers(run, tmp_path, monkeypatch)
    start = weights(run)
    list(fit(run))
    assert (first - weights(run)).norm() < 0.1 * (start - weights(run)).norm()


def test_a_non_finite_loss_stops_the_run_with_its_step_and_term(new_run):
    run = new_run(*SHORT)
    steps = fit(run)
    assert next(steps).checkpoint
    run.model.output.bias.data[5] = torch.nan
    with pytest.raises(MixpoetError, match="step 5: nll is nan"):
        next(steps)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(new_run, tmp_path):
    shelf = Shelf(tmp_path)
    for checkpoint in filter(None, (progress.checkpoint for progress in fit(new_run(*SHORT)))):
        shelf.put(checkpoint)
    assert Shelf(tmp_path).latest.note.step == 8
    for slot in ("b", "best"):
        (tmp_path / slot / STATE_FILE).write_bytes(b"torn")
    shelf = Shelf(tmp_path)
    older = shelf.latest
    assert older.note.step == 4
    shelf.put(older)
    assert (tmp_path / "b" / STATE_FILE).read_bytes() == (tmp_path / "best" / STATE_FILE).read_bytes() == older.state
    with pytest.raises(BadInput, match=r"began with beta=1\.0, not 2\.0"):
        older.require_same_run(load_config("smoke", [*SHORT, "workers=2", "beta=2"]), older.note.data_hash)


def test_stages_draw_what_they_say(new_run):
    run = new_run("stages=[{name: a, share: 1, kinds: [whole]}, {name: b, share: 1, labelled: 1}]")
    first, second = (Batches(run.material.train, run.config, stage, np.zeros(1024, dtype=int)) for stage in (0, 1))
    epoch = [first.at(step) for step in range(sum(first.counts))]
    seen = {poem.numpy().tobytes() for batch in epoch for poem in batch.tokens}
    assert len(seen) == sum((group.kind == 0).sum() for group in run.material.train)
    assert all((second.at(step).labels >= 0).any(1).all() for step in range(20))


def test_any_number_of_factors(corpus, tmp_path):
    factors = {"one": ["a", "b"], "two": ["a", "b", "c"], "three": ["a", "b"]}
    texts = corpus.rows("train", ["whole"])["text"].to_pylist()[:200]
    prepare(
        [Record("", text, labels=dict.fromkeys(factors, "ab"[n % 2])) for n, text in enumerate(texts)],
        tmp_path,
        factors,
    )
    config = load_config("smoke", [*SHORT, "latent_size={one: 2, two: 5, three: 3}"])
    run = Run(config, gather(config, open_corpus(tmp_path)), torch.device("cpu"))
    list(fit(run))
    assert run.model.style.subspaces == [2, 5, 3]
    assert len(Poet(run.bundle()).write(each_mixture=True).poems) == 12


if __name__ == "__main__":
    _worker(int(sys.argv[1]), *pickle.load(sys.stdin.buffer))
