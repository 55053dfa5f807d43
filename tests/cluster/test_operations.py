"""Job specs, the doctor, and the failures that need no cluster to be shown."""

import json
import random
import resource
import shlex
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

import mixpoet
from mixpoet.cluster.doctor import skew
from mixpoet.cluster.jobs import read_job
from mixpoet.cluster.processes import LOOPBACK, free_port
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.tracking.outbox import Outbox
from mixpoet.training.loop import fit
from mixpoet.training.shelf import Shelf

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture(scope="module")
def checkpoints(new_run):
    return [step.checkpoint for step in fit(new_run("steps=4", "checkpoint_every=1", "batch_size=4"))]


def test_the_last_two_and_the_best_are_kept(checkpoints, tmp_path):
    for checkpoint, loss in zip(checkpoints, (5, 3, 4, 6), strict=True):
        note = checkpoint.note.model_copy(update={"metrics": {"prior_nll": loss}})
        Shelf(tmp_path).put(replace(checkpoint, note=note))
    steps = {slot.name: json.loads((slot / "checkpoint.json").read_bytes())["step"] for slot in tmp_path.iterdir()}
    assert steps == {"a": 3, "b": 4, "best": 2}
    assert [Shelf(tmp_path).result(which).note.step for which in ("last", "best")] == [4, 2]


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_whole(checkpoints, tmp_path):
    shelf = Shelf(tmp_path)
    shelf.put(checkpoints[0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(checkpoints[1].state) // 2, limits[1]))
    try:
        with pytest.raises(MixpoetError, match=r"is full.*step 1 is whole"):
            shelf.put(checkpoints[1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Shelf(tmp_path).latest == checkpoints[0]


def test_twenty_kills_lose_one_interval_at_most_and_change_nothing(cli, corpus_folder, tmp_path):
    spec = [
        "smoke",
        f"corpus={corpus_folder}",
        "steps=200",
        "batch_size=4",
        "checkpoint_every=5",
        "log_every=1",
        "threads=1",
    ]
    rng, log, command = random.Random(0), tmp_path / "run" / "metrics.jsonl", [sys.executable, "-m", "mixpoet", "train"]
    for kill in range(20):
        size = log.stat().st_size if kill else 0
        arguments = ["--resume", log.parent] if kill else [*spec, "--plain", log.parent]
        with subprocess.Popen([*command, *arguments], stderr=subprocess.DEVNULL) as process:
            while not (log.exists() and log.stat().st_size > size):
                assert process.poll() is None
                time.sleep(0.005)
            for _ in range(rng.randrange(6)):  # by the run's own progress, so that a fast machine is killed as often
                size = log.stat().st_size
                while log.stat().st_size == size and process.poll() is None:
                    time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        done, kept = json.loads(log.read_text().splitlines()[-1])["step"], Shelf(log.parent / "checkpoints").latest
        assert done - (kept.note.step if kept else 0) <= 5
    subprocess.run([*command, "--resume", log.parent], check=True, capture_output=True)
    subprocess.run([*command, *spec, "--plain", tmp_path / "calm"], check=True, capture_output=True)
    assert mixpoet.load(log.parent / "bundle").version == mixpoet.load(tmp_path / "calm" / "bundle").version


def test_letters_wait_out_an_outage_in_order_and_other_failures_surface():
    delivered, is_up = [], threading.Event()

    def deliver(letter):
        if not is_up.is_set():
            raise MixpoetError("down", code="tracking")
        delivered.append(1 / letter)

    outbox = Outbox(deliver)
    for letter in (1, 2, 4):
        outbox.post(letter)
    with pytest.raises(MixpoetError, match="away"):
        outbox.flush(0.05)
    assert outbox.undelivered() == [1, 2, 4]
    is_up.set()
    outbox.flush()
    assert delivered == [1, 0.5, 0.25]
    outbox.post(0)
    with pytest.raises(ZeroDivisionError):
        outbox.flush()


@pytest.mark.parametrize("name", ["prepare", "train", "resume", "tune", "evaluate", "pipeline"])
def test_each_spec_runs_with_the_values_in_its_own_example(name):
    example = next(line for line in (JOBS / f"{name}.yaml").read_text().splitlines() if "jobs submit" in line)
    assert read_job(JOBS / f"{name}.yaml", shlex.split(example[1:])[4:])[0].steps
    with pytest.raises(BadInput, match=r"give \w+="):
        read_job(JOBS / f"{name}.yaml", [])


def test_a_job_exits_as_its_step_and_no_shell_reads_a_value(cli, tmp_path):
    source = tmp_path / "a $(poem); b.txt"
    source.write_text("白日依山尽，黄河入海流。欲穷千里目，更上一层楼。")
    status, out, _ = cli("jobs", "run", JOBS / "prepare.yaml", f"corpus={tmp_path}/`c` d", f"prepare='{source}'")
    assert (status, json.loads(out)) == (0, {"out": f"{tmp_path}/`c` d"})
    assert cli("jobs", "run", JOBS / "prepare.yaml", f"corpus={tmp_path}/e", "prepare=none.csv")[0] == 2
    assert "not one of the spec's values" in cli("jobs", "run", JOBS / "train.yaml", "worker=2")[2]
    assert "RAY_API_SERVER_ADDRESS" in cli("jobs", "status")[2]


def test_the_doctor_says_what_is_wrong_and_how_to_mend_it(cli, monkeypatch):
    assert cli("doctor")[0] == 0
    closed = f"{LOOPBACK}:{free_port(LOOPBACK)}"
    monkeypatch.setenv("RAY_ADDRESS", closed)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hush@{closed}")
    status, out, _ = cli("doctor", "--json")
    failed = {check["subject"]: check["mend"] for check in json.loads(out)["checks"] if check["grade"] == "fail"}
    assert status == 1 and failed.keys() == {"ray", "mlflow"} and all(failed.values()) and "hush" not in out
    assert "torch is 2.12 there and 2.13 here" in skew({"torch": "2.13"}, {"torch": "2.12"}).found
