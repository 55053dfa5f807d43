"""An operator's day on real parts, in order: later tests use what the pipeline made."""

import csv
import json
import os
import random
import re
import time
from itertools import pairwise
from pathlib import Path

import boto3
import httpx
import pytest
import yaml

import mixpoet
from mixpoet.tracking.client import connected, experiment_id

pytestmark = pytest.mark.cluster
CORPUS = "s3://poems/corpora/made-up"
STEPS, EVERY = 200, 20
SMALL = [f"checkpoint_every={EVERY}", "log_every=5", "batch_size=16", "recipe=ig"]
KILLS = int(os.environ.get("KILLS", 2))


def run_named(name):
    with connected() as client:
        return next(iter(client.search_runs([experiment_id()], f"run_name = '{name}'")), None)


def logged_steps(run):
    with connected() as client:
        return [point.step for point in client.get_metric_history(run, "train/nll")]


def stored_steps(run):
    """Of the checkpoints on S3, by slot. MLflow is not asked."""
    s3, steps = boto3.client("s3"), {}
    for item in s3.list_objects_v2(Bucket="poems", Prefix=f"mlflow/{experiment_id()}/{run}/").get("Contents", ()):
        if item["Key"].endswith("checkpoint.json"):
            note = json.load(s3.get_object(Bucket="poems", Key=item["Key"])["Body"])
            steps[item["Key"].split("/")[-2]] = note["step"]
    return steps


def last_stored(run):
    return max(stored_steps(run).values(), default=0)


def results(log):
    return json.loads(log.strip().splitlines()[-1])


def test_the_doctor_visits_both_nodes_and_strangers_are_refused(rig):
    visit = rig.command_on("head", "mixpoet", "doctor", "--json", "--storage", f"{rig.bucket}/corpora")
    checks = json.loads(visit.stdout)["checks"]
    assert visit.returncode == 0, checks
    assert {
        f"node {rig.hosts[node]} {subject}" for node in ("head", "worker") for subject in ("mlflow", "storage")
    } <= {check["subject"] for check in checks}
    assert httpx.get(f"http://{rig.hosts['head']}:8265/api/jobs/").status_code == 401


def test_the_pipeline_outlives_its_worker_node_and_mlflow(rig, corpus, tmp_path):
    with (tmp_path / "poems.csv").open("w", newline="") as file:
        rows = [
            (row["text"], row["experience"], row["era"]) for row in corpus.table.to_pylist() if row["kind"] == "whole"
        ]
        csv.writer(file).writerows([("poem", "experience", "era"), *rows])
    boto3.client("s3").upload_file(str(tmp_path / "poems.csv"), "poems", "poems.csv")
    job = rig.submit(
        "pipeline.yaml",
        corpus=CORPUS,
        preset="smoke",
        workers=2,
        prepare=[f"{rig.bucket}/poems.csv", "--factor", "experience", "--factor", "era"],
        train=[*SMALL, f"steps={STEPS}", "name=hardy"],
        evaluate=["--keywords", "10", "--mixture-keywords", "2"],
        promote=["--force"],  # a toy model passes no gate
    )
    run = rig.until(lambda: run_named("hardy")).info.run_id
    rig.until(lambda: last_stored(run) >= EVERY)
    assert rig.find("worker", "RayTrainWorker") and rig.find("head", "RayTrainWorker")
    rig.stop("worker")
    rig.stop("mlflow")
    before = last_stored(run)
    rig.start_node("worker")
    rig.until(lambda: last_stored(run) >= before + 2 * EVERY)
    rig.start_mlflow()

    assert results(rig.finish(job)) == {"out": CORPUS, "model": "models:/hardy/1", "run": run}
    assert set(logged_steps(run)) >= set(range(5, STEPS + 1, 5))
    assert stored_steps(run).keys() == {"a", "b", "best"} and last_stored(run) == STEPS
    assert run_named("evaluation").info.status == "FINISHED"


def test_kills_at_random_moments_lose_one_interval_at_most_and_change_nothing(rig):
    """`KILLS=20 make test-cluster` gives the figure in docs/operations.md."""
    rng, steps = random.Random(0), max(STEPS, 50 * KILLS)
    spec = {"corpus": CORPUS, "preset": "smoke", "workers": 2}
    job = rig.submit("train.yaml", **spec, train=[*SMALL, f"steps={steps}", "name=hunted"])
    run, victims = rig.until(lambda: run_named("hunted")).info.run_id, []
    for kill in range(KILLS):
        seen = len(logged_steps(run))
        rig.until(lambda seen=seen: len(logged_steps(run)) > seen + 2)
        time.sleep(rng.uniform(0, 1))
        victims.append(victim := ("driver", "worker", "node")[kill % 3])
        if victim == "node":
            rig.stop("worker")
            rig.start_node("worker")
        elif victim == "worker":
            rig.find(rng.choice(["head", "worker"]), "RayTrainWorker")[0].kill()
        else:
            rig.find("head", "mixpoet train")[0].kill()
            rig.finish(job, status=137)
            job = rig.submit("resume.yaml", run=run)
    hunted = results(rig.finish(job))["model"]

    with connected() as client:
        history = sorted(client.get_metric_history(run, "train/nll"), key=lambda point: (point.timestamp, point.step))
    order = [point.step for point in history]
    lost = [before - after + 5 for before, after in pairwise(order) if after <= before]
    print(f"{KILLS} kills ({', '.join(victims)}); logged steps that were done again: {lost}")
    assert max(lost, default=0) <= EVERY and set(order) >= set(range(5, steps + 1, 5))
    calm = "models:/hardy/1"
    if steps != STEPS:
        calm = results(rig.finish(rig.submit("train.yaml", **spec, train=[*SMALL, f"steps={steps}"])))["model"]
    assert mixpoet.load(hunted).version == mixpoet.load(calm).version


def test_a_cancelled_run_resumes_on_fewer_workers(rig):
    job = rig.submit("train.yaml", corpus=CORPUS, preset="smoke", workers=2, train=[*SMALL, "steps=400", "name=halted"])
    run = rig.until(lambda: run_named("halted")).info.run_id
    rig.until(lambda: last_stored(run))
    rig.mixpoet("jobs", "cancel", job)
    rig.finish(job, status=130)
    assert run_named("halted").info.status == "KILLED"
    assert results(rig.finish(rig.submit("resume.yaml", run="halted", train="workers=1")))["run"] == run


def test_what_can_never_be_scheduled_fails_with_the_cause(rig):
    job = rig.submit("train.yaml", corpus=CORPUS, preset="smoke", workers=2, train="device=cuda")
    assert re.search(r"2 × \(1 CPU and 1 GPU\) can never be scheduled.* 0 GPU", rig.finish(job, status=2))
    (status,) = json.loads(rig.mixpoet("jobs", "status", job, "--json").stdout)["jobs"]
    assert (status["status"], status["exit"]) == ("FAILED", 2)


def test_a_search_spans_both_nodes_and_its_result_is_served_from_the_registry(rig, tmp_path):
    tune = ["trials=2", "steps=20", "objective.keywords=10", "name=spread"]
    model = results(rig.finish(rig.submit("tune.yaml", corpus=CORPUS, search="smoke", tune=tune, train="name=found")))[
        "model"
    ]
    with connected() as client:
        trials = client.search_runs(
            [experiment_id()], f"tags.`mlflow.parentRunId` = '{run_named('spread').info.run_id}'"
        )
    assert {trial.data.params["node"] for trial in trials} == {rig.hosts["head"], rig.hosts["worker"]}
    assert rig.mixpoet("models", "promote", model, "--force").returncode == 0
    assert rig.mixpoet("models", "export", model, f"{rig.bucket}/bundles/found").returncode == 0

    config = yaml.safe_load((Path(__file__).parents[2] / "serve" / "production.yaml").read_text())
    config["applications"][0]["args"] |= {"models": ["models:/found@champion"], "gpus": 0, "max_replicas": 2}
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    deployed = rig.command_on(
        "head", "serve", "deploy", str(tmp_path / "serve.yaml"), "--address", "http://127.0.0.1:8265"
    )
    assert deployed.returncode == 0, deployed.stderr
    address, request = f"http://{rig.hosts['head']}:8000", {"keyword": "春风", "seed": 3}
    rig.until(lambda: httpx.get(f"{address}/readyz", timeout=30).is_success and rig.find("worker", "writer-found"))
    assert httpx.post(f"{address}/v1/poems", json=request).status_code == 401
    expected = mixpoet.load(f"{rig.bucket}/bundles/found").write(**request).poems[0].lines

    rig.stop("mlflow")
    for number in range(12):  # past a replica's next look at its alias
        if number == 8:
            rig.find("worker", "writer-found")[0].kill()
        answer = httpx.post(f"{address}/v1/poems", json=request, headers={"X-API-Key": rig.key}, timeout=60)
        assert answer.raise_for_status().json()["poems"][0]["lines"] == expected
        time.sleep(1)
