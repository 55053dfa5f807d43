import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mixpoet.cluster.capacity import room_for

ASK = """
import ray
from mixpoet.cluster.capacity import can_run

ray.init()
print("verdicts", [can_run({"CPU": 1, "GPU": gpus}, count) for gpus, count in ((2, 1), (1, 3), (1, 2))])
"""


def test_a_worker_cannot_span_nodes():
    assert room_for({"CPU": 2, "GPU": 0}, [{"CPU": 3}, {"CPU": 3}, {"CPU": 1}]) == 2
    assert room_for({"CPU": 1, "GPU": 0.1}, [{"CPU": 64, "GPU": 1}, {"CPU": 8}]) == 10


@pytest.mark.cluster
def test_what_the_autoscaler_could_start_counts(tmp_path):
    """Ray's real autoscaler, which may start two nodes of one GPU each. Its nodes are processes on this machine."""
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID as HEAD

    gpu = {"resources": {"CPU": 2, "GPU": 1, "object_store_memory": 10**8}, "min_workers": 0, "max_workers": 2}
    types = {"gpu": gpu, "ray.head.default": {"resources": {"CPU": 1}, "max_workers": 0}}
    module = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    provider = {
        "type": "external",
        "module": module,
        "launch_multiple": True,
        "head_node_id": HEAD,
        "use_node_id_as_ip": True,
    }
    config = {
        "cluster_name": "fake_multinode",
        "max_workers": 2,
        "provider": provider | {"disable_node_updaters": True, "disable_launch_config_check": True},
        "available_node_types": {name: {**own, "node_config": {}} for name, own in types.items()},
        "head_node_type": "ray.head.default",
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{
            f"{name}_commands": []
            for name in ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
        },
    }
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "RAY_AUTH_MODE": "disabled",  # nothing can reach this network namespace
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": HEAD,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD,
    }
    start = (
        "ray start --head --num-cpus=1 --include-dashboard=false --autoscaling-config=$HOME/ray_bootstrap_config.yaml"
    )
    command = [Path(__file__).parents[1] / "rig" / "isolated", "bash", "-c", f'{start} && RAY_ADDRESS=auto "$@"', "-"]
    result = subprocess.run(
        [*command, sys.executable, "-c", ASK], env=variables, capture_output=True, text=True, timeout=300
    )
    assert "verdicts [False, False, True]" in result.stdout, result.stdout[-300:] + result.stderr[-3000:]
