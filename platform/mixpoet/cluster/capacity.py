"""Whether the cluster can ever run some workers. Ray itself would wait for them without end."""

import time
from collections.abc import Iterable, Mapping

import ray
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental.internal_kv import internal_kv_get_gcs_client
from ray.util.placement_group import placement_group, remove_placement_group

from mixpoet.errors import BadInput
from mixpoet.privacy import is_embedded

Resources = Mapping[str, float]
_VERDICT_SECONDS = 20
"""The autoscaler looks at what is waiting every five."""


def _nodes() -> list[Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def room_for(need: Resources, nodes: Iterable[Resources]) -> int:
    """A worker cannot span nodes."""
    return sum(int(min(node.get(name, 0) / amount for name, amount in need.items() if amount) + 1e-6) for node in nodes)


def _autoscaler_can(need: Resources, count: int) -> bool:
    """Ask for the workers, and see whether the autoscaler calls that infeasible. It alone knows its node types."""
    if is_embedded() or not is_autoscaler_v2():
        return False
    probe = placement_group([{name: amount for name, amount in need.items() if amount}] * count)
    try:
        deadline, refusals = time.monotonic() + _VERDICT_SECONDS, 0
        while time.monotonic() < deadline and not probe.wait(1):
            status = GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status())
            refused = status.autoscaling_state.infeasible_gang_resource_requests
            refusals += any(gang.details.startswith(probe.id.hex()) for gang in refused)
            if refusals > 1:
                # While other jobs hold what is needed, a refusal may only be for now.
                scarce = "GPU" if need.get("GPU") else "CPU"
                return ray.available_resources().get(scarce, 0) < ray.cluster_resources().get(scarce, 0)
        return True
    finally:
        remove_placement_group(probe)


def can_run(need: Resources, count: int) -> bool:
    return room_for(need, _nodes()) >= count or _autoscaler_can(need, count)


def require_room(need: Resources, count: int, field: str) -> None:
    if can_run(need, count):
        return
    each = " and ".join(f"{amount:g} {name}" for name, amount in need.items() if amount)
    nodes = _nodes()
    have = " and ".join(f"{sum(node.get(name, 0) for node in nodes):g} {name}" for name in need if need[name])
    where = "this machine has" if is_embedded() else f"the cluster cannot grow to that, and its {len(nodes)} nodes have"
    message = f"{count} × ({each}) can never be scheduled: {where} {have}, which is room for {room_for(need, nodes)}"
    raise BadInput(message, field, "unschedulable")
