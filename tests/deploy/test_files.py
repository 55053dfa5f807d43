"""The cluster files, as far as they can be checked without a cloud."""

import copy
import os
import re
import shlex
import subprocess
from pathlib import Path

import boto3
import botocore.client
import jsonschema
import kubernetes_validate
import pytest
import yaml
from cfnlint import api as cfn_lint
from moto import mock_aws

from mixpoet.cluster.jobs import read_job
from mixpoet.service.config import ServeConfig

ROOT = Path(__file__).parents[2]
STACK = (ROOT / "deploy" / "aws.yaml").read_text()
RESOURCES = yaml.safe_load(STACK)["Resources"]
MANIFESTS = {path.stem: list(yaml.safe_load_all(path.read_text())) for path in (ROOT / "deploy/kubernetes").iterdir()}
RAY = [MANIFESTS["rayjob"][0], MANIFESTS["rayservice"][0]]


def test_the_stack_is_valid_and_opens_nothing_to_the_world():
    assert [str(match) for match in cfn_lint.lint(STACK, regions=["us-west-2"])] == []
    assert STACK.count("0.0.0.0/0") == 1 and "DestinationCidrBlock: 0.0.0.0/0" in STACK
    for statement in RESOURCES["HeadRole"]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]:
        assert not any("*" in action for action in statement["Action"])
        assert statement["Resource"] != "*" or all(":Describe" in action for action in statement["Action"])


def test_ray_accepts_cluster_yaml_and_the_head_may_make_every_call_that_it_needs(monkeypatch, tmp_path):
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
    from ray.autoscaler._private.util import prepare_config, validate_config

    monkeypatch.setenv("HOME", str(tmp_path))  # Ray writes a key to ~/.ssh
    monkeypatch.chdir(ROOT)
    with mock_aws():
        ec2, iam = boto3.client("ec2", "us-west-2"), boto3.client("iam", "us-west-2")
        group = ec2.create_security_group(GroupName="nodes", Description="nodes")["GroupId"]
        for profile in ("HeadProfile", "WorkerProfile"):
            iam.create_instance_profile(InstanceProfileName=RESOURCES[profile]["Properties"]["InstanceProfileName"])
        config = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text().replace("sg-REPLACE", group)))
        config = AWSNodeProvider.fillout_available_node_types_resources(config)
        validate_config(config)
        config = AWSNodeProvider.bootstrap_config(config)
        head, gpu = (config["available_node_types"][name] for name in ("head", "gpu"))
        assert ("GPU" in head["resources"], gpu["resources"]["GPU"]) == (False, 1)
        assert "nightly" not in str(config) and "0.0.0.0" not in str(config)
        assert all(Path(source).exists() for source in config["file_mounts"].values())

        calls, call = set(), botocore.client.BaseClient._make_api_call
        monkeypatch.setattr(
            botocore.client.BaseClient,
            "_make_api_call",
            lambda client, name, keys: (
                calls.add(f"{client.meta.service_model.service_name}:{name}") or call(client, name, keys)
            ),
        )
        provider = AWSNodeProvider(config["provider"], config["cluster_name"])
        nodes = [node for own in (head, gpu) for node in provider.create_node(own["node_config"], {}, 1)]
        assert set(provider.non_terminated_nodes({})) == set(nodes)
        provider.set_node_tags(nodes[1], {"ray-node-status": "up-to-date"})
        provider.terminate_nodes(nodes)
        statements = RESOURCES["HeadRole"]["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
        assert "ec2:RunInstances" in calls <= {action for statement in statements for action in statement["Action"]}
        assert not ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"][0]["IpPermissions"]


@pytest.mark.parametrize("role", [["head"], ["worker", "10.42.0.5"]])
def test_a_node_starts_ray_with_auth_and_mlflow_and_shows_no_secret(role, tmp_path):
    """Every program that the script calls is a stand-in that notes its arguments."""
    (tools := tmp_path / "venv" / "bin").mkdir(parents=True)
    answers = {"aws": 'case "$*" in *secret*) echo hush-hush-hush-hush;; *) echo set;; esac', "curl": "echo 10.42.0.5"}
    answers |= {"systemctl": "exit 1", "sudo": "", "ray": 'echo "$RAY_AUTH_MODE $MLFLOW_TRACKING_URI" >> ~/calls'}
    for name, answer in answers.items():
        (tools / name).write_text(f'#!/bin/sh\necho "{name} $*" >> ~/calls\n{answer}\n')
        (tools / name).chmod(0o755)
    (tmp_path / ".bashrc").touch()
    script = (ROOT / "deploy" / "node.sh").read_text().replace("ulimit -n 65536", "")
    subprocess.run(
        ["bash", "-c", script, "node.sh", *role], env={"HOME": str(tmp_path), "PATH": os.defpath}, check=True
    )
    calls = (tmp_path / "calls").read_text()
    assert re.search(r"ray start .*\ntoken http://10.42.0.5:5000\n$", calls) and "hush" not in calls
    assert ("mlflow server" in calls) == ("register-targets" in calls) == (role == ["head"])
    assert (tmp_path / ".mixpoet-env").stat().st_mode & 0o777 == 0o600
    stored = {own["Properties"].get("Name") for own in RESOURCES.values() if "Properties" in own}
    assert set(re.findall(r"--(?:name|secret-id) (\S+)", calls)) <= stored


def test_kubernetes_objects_and_pods_pass_the_strict_schemas():
    clusters = [RAY[0]["spec"]["rayClusterSpec"], RAY[1]["spec"]["rayClusterConfig"]]
    pods = [group["template"] for own in clusters for group in (own["headGroupSpec"], *own["workerGroupSpecs"])]
    for manifest in (*MANIFESTS["access"], *({"apiVersion": "v1", "kind": "Pod", **pod} for pod in pods)):
        kubernetes_validate.validate(copy.deepcopy(manifest), "1.33", strict=True)
    pinned = re.search(r"^ray==(.+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    assert {(own["rayVersion"], own["authOptions"]["mode"]) for own in clusters} == {(pinned, "token")}
    _, _, _, spec, *values = shlex.split(RAY[0]["spec"]["entrypoint"])
    assert read_job(ROOT / "jobs" / Path(spec).name, values)[1]["workers"] == "8"


def closed(schema):
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        return (
            {"additionalProperties": False, **schema}
            if schema.get("type") == "object" and "properties" in schema
            else schema
        )
    return schema


@pytest.mark.skipif("KUBERAY_CRDS" not in os.environ, reason="set KUBERAY_CRDS to KubeRay's config/crd/bases folder")
@pytest.mark.parametrize("manifest", RAY, ids=["job", "service"])
def test_kuberay_accepts_them(manifest):
    definition = Path(os.environ["KUBERAY_CRDS"], f"ray.io_{manifest['kind'].lower()}s.yaml").read_text()
    versions = yaml.load(definition, yaml.CSafeLoader)["spec"]["versions"]
    schema = closed(next(own for own in versions if own["name"] == "v1")["schema"]["openAPIV3Schema"])
    jsonschema.validate(manifest, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**manifest, "spec": {**manifest["spec"], "misspelt": 1}}, schema)


@pytest.mark.parametrize(
    "text", [RAY[1]["spec"]["serveConfigV2"], *(p.read_text() for p in (ROOT / "serve").glob("*.yaml"))]
)
def test_serve_configs_have_no_unknown_key(text):
    from ray.serve.schema import ServeApplicationSchema, ServeDeploySchema

    config = yaml.safe_load(text)
    ServeDeploySchema.model_validate(config)
    (application,) = config["applications"]
    assert config.keys() <= ServeDeploySchema.model_fields.keys()
    assert application.keys() <= ServeApplicationSchema.model_fields.keys()
    assert application["import_path"] == "mixpoet.service.app:build" and ServeConfig.parse(application["args"])


def test_the_image_copies_only_what_exists_and_is_let_through():
    copied = {
        name for line in re.findall("^COPY (.+) ", (ROOT / "Dockerfile").read_text(), re.M) for name in line.split()
    }
    assert copied == set(re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)
