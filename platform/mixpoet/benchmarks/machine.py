"""The clock, the yardstick and the hardware."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional as F
from tqdm import tqdm


def all_seconds(work: Callable[[int], object], repeats: int) -> list[float]:
    """`work` gets the number of the repeat, and must have finished on the device when it returns."""
    times = []
    for repeat in tqdm(range(repeats), desc="Timing", leave=False, delay=10):
        started = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - started)
    return times


def median_seconds(work: Callable[[int], object], repeats: int, warm_up: int = 2) -> float:
    return statistics.median(all_seconds(work, warm_up + repeats)[warm_up:])


def yardstick() -> float:
    """Seconds for one fp32 output layer of a beam of 20, on the current threads."""
    inputs, weight = torch.randn(20, 512), torch.randn(5609, 512)
    return median_seconds(lambda _: F.linear(inputs, weight), repeats=100, warm_up=10)


def describe(device: torch.device) -> dict[str, Any]:
    capabilities = torch.cpu.get_capabilities()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    facts = {
        "cpu": capabilities.get("cpu_name"),
        "instructions": [name for name in ("avx2", "avx512_vnni", "avx512_bf16", "amx_tile") if capabilities.get(name)],
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
        "yardstick_ms": 1000 * yardstick(),
        "peak_memory_mb": peak / 1e6,
    }
    if device.type == "cuda":
        facts |= {
            "gpu": torch.cuda.get_device_name(device),
            "peak_gpu_mb": torch.cuda.max_memory_allocated() / 1e6,
        }
    return facts
