"""Three machines on one bridge: this one with S3 and MLflow, a Ray head, and a Ray worker.

Each node has its own network, processes, host name and disk. The disks have one path and different contents.
"""

import json
import os
import secrets
import shlex
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import boto3
import httpx
import psutil
import pytest

HOSTS = {"services": "10.77.0.1", "head": "10.77.0.2", "worker": "10.77.0.3"}
S3, MLFLOW = f"http://{HOSTS['services']}:8333", f"http://{HOSTS['services']}:5000"
BUCKET = "s3://poems"


def sh(command):
    subprocess.run(command, shell=True, check=True, executable="bash")


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, OSError):
            if result := condition():
                return result
        time.sleep(0.2)
    pytest.fail(f"waited {seconds} s for {condition}")


def kill(process):
    """With everything that it started."""
    for own in [*process.children(recursive=True), process]:
        with suppress(psutil.NoSuchProcess):
            own.kill()
    process.wait()


class Rig:
    hosts, bucket, until = HOSTS, BUCKET, staticmethod(until)

    def __init__(self, folder):
        self.folder, self.processes, self.key = folder, {}, secrets.token_hex(16)
        self.variables = {
            "AWS_ENDPOINT_URL": S3,
            "AWS_ACCESS_KEY_ID": "rig",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "MLFLOW_TRACKING_URI": MLFLOW,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
            "RAY_API_SERVER_ADDRESS": f"http://{HOSTS['head']}:8265",
            "MIXPOET_API_KEYS": self.key,
            "NO_PROXY": "*",
            "no_proxy": "*",
        }

    def _start(self, name, command):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = psutil.Popen(command, stdout=log, stderr=log, cwd=self.folder)

    def stop(self, name):
        kill(self.processes.pop(name))

    def start_services(self):
        ip, folder = HOSTS["services"], self.folder
        sh(f"ip link add rig type bridge && ip address add {ip}/24 dev rig && ip link set rig up")
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{a} {name}\n" for name, a in HOSTS.items()))
        keys = {"accessKey": "rig", "secretKey": self.variables["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "rig", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        for name in ("s3", "disk"):
            (folder / name).mkdir()
        weed = f"weed server -dir=s3 -ip={ip} -ip.bind={ip} -master.telemetry=false -master.volumeSizeLimitMB=64"
        self._start("s3", f"{weed} -volume.max=40 -s3 -s3.port.iceberg=0 -s3.config=s3.json".split())
        unprivileged = "unshare --user --map-user=1000 --map-group=1000"  # PostgreSQL refuses to run as root
        sh(f'cd {folder} && {unprivileged} env -i PATH="$PATH" initdb -D pg -U mlflow -A trust -E UTF8 >/dev/null')
        self._start("postgres", [*unprivileged.split(), "postgres", "-D", "pg", "-h", "127.0.0.1", "-k", ""])
        until(lambda: subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-U", "mlflow"]).returncode == 0)
        self.start_mlflow()
        until(lambda: socket.create_connection((ip, 8333)).close() is None)
        boto3.client("s3").create_bucket(Bucket=BUCKET.removeprefix("s3://"))

    def start_mlflow(self):
        store = "--backend-store-uri postgresql+psycopg://mlflow@127.0.0.1/postgres"
        artifacts = f"--no-serve-artifacts --default-artifact-root {BUCKET}/mlflow"
        self._start("mlflow", f"mlflow server --host {HOSTS['services']} --workers 1 {store} {artifacts}".split())
        until(lambda: httpx.get(f"{MLFLOW}/health").is_success)

    def start_node(self, name):
        """With an empty disk, as a new spot instance has."""
        ip, disk, link = HOSTS[name], self.folder / "disk", f"v{secrets.token_hex(3)}"
        role = "--head --dashboard-host=0.0.0.0" if name == "head" else f"--address={HOSTS['head']}:6379"
        script = f"""
            mount -t tmpfs disk {disk} && mount --bind {self.folder}/hosts /etc/hosts && hostname {name}
            export HOME={disk} TMPDIR={disk} RAY_TMPDIR={disk} MIXPOET_HOME={disk}/mixpoet GLOO_SOCKET_IFNAME=eth0
            unset RAY_API_SERVER_ADDRESS
            cd; echo '{{}}' > ray_bootstrap_config.yaml  # or Ray would probe the clouds' metadata addresses
            until ip link show eth0 >/dev/null 2>&1; do sleep 0.1; done
            ip link set lo up && ip address add {ip}/24 dev eth0 && ip link set eth0 up
            export RAY_health_check_period_ms=1000 RAY_health_check_timeout_ms=3000 RAY_health_check_initial_delay_ms=0
            ray start {role} --node-ip-address={ip} --num-cpus=1 --object-store-memory=300000000 && sleep infinity
        """
        spaces = "--net --uts --pid --fork --mount-proc --kill-child"
        self._start(name, ["unshare", *spaces.split(), "bash", "-c", script])
        pid = self.processes[name].pid
        until(lambda: Path(f"/proc/{pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink())
        sh(f"ip link add {link} type veth peer name eth0 netns {pid} && ip link set {link} master rig up")
        until(lambda: any(child.name() == "sleep" and "infinity" in child.cmdline() for child in self.on(name)))

    def on(self, node):
        return self.processes[node].children(recursive=True)

    def find(self, node, words):
        found = []
        for process in self.on(node):
            with suppress(psutil.NoSuchProcess):
                found += [process] if words in " ".join(process.cmdline()) else []
        return found

    def command_on(self, node, *command):
        """As after logging in there."""
        (shell,) = self.find(node, "sleep infinity")[-1:]
        inside = ["nsenter", "--target", str(shell.pid), "--net", "--uts", "--pid", "--mount", f"--wdns={self.folder}"]
        variables = shell.environ() | {"RAY_ADDRESS": f"{HOSTS['head']}:6379"}
        return subprocess.run([*inside, *command], env=variables, capture_output=True, text=True, timeout=300)

    def mixpoet(self, *arguments):
        return subprocess.run(["mixpoet", *map(str, arguments)], capture_output=True, text=True, timeout=900)

    def submit(self, spec, **values):
        given = [f"{name}={shlex.join(own) if isinstance(own, list) else own}" for name, own in values.items()]
        submitted = self.mixpoet("jobs", "submit", Path(__file__).parents[2] / "jobs" / spec, *given, "--no-wait")
        assert submitted.returncode == 0, submitted.stderr
        return submitted.stdout.strip()

    def finish(self, job, status=0):
        """The job's log."""
        followed = self.mixpoet("jobs", "logs", job, "--follow")
        assert followed.returncode == status, followed.stdout[-5000:] + followed.stderr
        return followed.stdout


@pytest.fixture(scope="session")
def rig(_private_home):
    if not os.environ.get("MIXPOET_ISOLATED"):
        pytest.fail("these tests make network devices; run them with `make test-cluster`")
    # A short path: Ray keeps its sockets under it.
    with tempfile.TemporaryDirectory(prefix="rig", dir="/tmp") as scratch, pytest.MonkeyPatch.context() as patch:
        rig = Rig(Path(scratch))
        for name, value in rig.variables.items():
            patch.setenv(name, value)
        try:
            rig.start_services()
            rig.start_node("head")
            rig.start_node("worker")
            yield rig
        finally:
            for name in list(rig.processes):
                rig.stop(name)
                print(f"--- {name}\n", (rig.folder / f"{name}.log").read_text()[-1500:])
