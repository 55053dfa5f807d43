"""The commands that start Ray, each in a process of its own."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mixpoet import check, load
from mixpoet.cluster.tuning.config import load_search
from mixpoet.cluster.tuning.ledger import read_trials
from mixpoet.tracking.client import connected
from mixpoet.tracking.runs import TrackedRun
from mixpoet.training.config import load_config

pytestmark = pytest.mark.ray


def start(*arguments):
    command = [sys.executable, "-m", "mixpoet", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


def history(run, metric):
    with connected() as client:
        return client.get_metric_history(run, metric)


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)


def test_a_run_outlives_a_worker_and_ctrl_c_and_ends_as_an_undisturbed_one(corpus_folder):
    spec = ["smoke", f"corpus={corpus_folder}", "workers=2", "steps=400", "checkpoint_every=20", "name=hardy"]
    job = start("train", *spec)
    run = next(match[1] for line in job.stderr if (match := re.match(r"Run (\w+)", line)))
    wait_for(lambda: history(run, "valid/nll"), job)
    next(child for child in job.children(recursive=True) if "RayTrainWorker" in " ".join(child.cmdline())).kill()
    wait_for(lambda: any(point.step >= 140 for point in history(run, "valid/nll")), job)
    children = job.children(recursive=True)
    job.send_signal(signal.SIGINT)
    job.communicate(timeout=120)
    assert (job.returncode, TrackedRun(run).status) == (130, "KILLED")
    assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]

    resumed = json.loads(finish(start("train", "--resume", run, "--json")))
    assert resumed == {"run": run, "model": "models:/hardy/1"}
    with connected() as client:
        logged = client.get_run(run).data
        assert {"checkpoints", "model", "poems.json", "spec.yaml"} <= {a.path for a in client.list_artifacts(run)}
        rerun = finish(start("train", client.download_artifacts(run, "spec.yaml"))).strip()
    assert {"seed", "alpha", "model.latent_size", "data_hash", "vocabulary_hash"} <= logged.params.keys()
    assert {
        "train/discriminator_right.era",
        "valid/shuffle_cost.era",
        "system/process_memory_megabytes",
    } <= logged.metrics.keys()
    assert load(rerun).version == load(resumed["model"]).version


def test_a_search_survives_a_diverged_trial_and_resumes_without_repeats(corpus_folder, tmp_path):
    (tmp_path / "search.yaml").write_text(
        f"name: risky\ntrain: smoke\nfixed: {{corpus: '{corpus_folder}', steps: 10, checkpoint_every: 5}}\n"
        "space: {learning_rate: {choices: [0.01, 1.0e+30]}, beta: {low: 0.5, high: 2.0}}\n"
        "baseline: {learning_rate: 0.01, beta: 1.0}\ntrials: 5\nobjective: {keywords: 10}\n"
    )
    first = json.loads(finish(start("tune", tmp_path / "search.yaml", "--json")))
    assert {"complete", "failed"} <= {trial["outcome"] for trial in first["trials"]}
    second = json.loads(finish(start("tune", "--resume", "risky", "trials=6", "--json")))
    assert (second["trials"][:5], len(second["trials"])) == (first["trials"], 6)
    assert load_config(second["spec"]).learning_rate == 0.01
    with connected() as client:
        assert {"best.yaml", "importance.png", "trade-offs.png"} <= {
            a.path for a in client.list_artifacts(first["run"])
        }
        failed = next(trial for trial in read_trials(TrackedRun(first["run"])) if trial.outcome == "failed")
        assert "diverged at step" in client.get_run(failed.run).data.tags["error"]


def test_trials_of_two_workers_do_not_deadlock(corpus_folder):
    result = json.loads(
        finish(start("tune", "smoke", f"corpus={corpus_folder}", "workers=2", "trials=1", "steps=6", "--json"))
    )
    (trial,) = read_trials(TrackedRun(result["run"]))
    with connected() as client:
        assert {"alpha", "beta", "latent_size"} <= client.get_run(trial.run).data.params.keys()
    assert trial.outcome == "complete"


def test_the_demo(corpus_folder):
    *poems, addresses = finish(start("demo", "--exit", "--corpus", corpus_folder, "--port", 0, "--ui-port", 0)).split(
        "\n\n"
    )
    assert len({poem.splitlines()[0] for poem in poems}) == 6
    assert all(check(poem).ok and poem.count("春风") == 2 for poem in poems)
    assert len(re.findall("http://127.0.0.1", addresses)) == 2


@pytest.mark.parametrize("spec", ["smoke", "weights", *map(str, (Path(__file__).parents[2] / "tune").glob("*.yaml"))])
def test_spaces_load_and_an_override_leaves_the_space(spec):
    search, base = load_search(spec, ["beta=3", "trials=2"])
    assert (base.beta, search.trials, "beta" in search.space, "alpha" in search.space) == (3, 2, False, True)


def test_a_poet_from_prose_is_searched_trained_registered_and_promoted(prose_folder):
    search = ["nl-smoke", f"corpus={prose_folder}", "topics=3", "trials=2", "steps=30", "--json"]
    best = json.loads(finish(start("tune", *search)))["spec"]
    model = finish(start("train", best, "workers=2", "name=tales")).strip()
    gates = start("models", "promote", model, "--corpus", prose_folder, "--keywords", 10).communicate(timeout=300)[0]
    assert "pass  valid_form" in gates and "pass  copy_rate" in gates
    assert load(model).write("ship", scheme="AA").poems[0].keywords == ["ship"]
