"""Time writing, through the same call that the CLI and HTTP use."""

from contextlib import suppress
from statistics import median
from typing import Any

import torch

from mixpoet.benchmarks.machine import all_seconds, describe, median_seconds
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.poets.poet import Poet
from mixpoet.poets.prose.poet import ProsePoet
from mixpoet.text.messages import Request

KEYWORDS = (
    "春风",
    "明月",
    "孤城",
    "江南",
    "落花",
    "夜雨",
    "故人",
    "秋水",
    "白云",
    "扁舟",
    "梅花",
    "长安",
    "青山",
)
_WIDER_CASES: dict[str, dict[str, Any]] = {
    "lushi7": {"form": "lushi7"},
    "acrostic": {"acrostic": "山高水长"},
    "template": {"template": ["", "", "孤帆远影碧空尽", ""]},
    "rhyme_and_avoid": {"rhyme": "东", "avoid": ["愁", "何处", "不知"]},
    "n50": {"n": 50},
}


def request_fields(number: int) -> dict[str, Any]:
    return {"keyword": KEYWORDS[number % len(KEYWORDS)], "seed": number}


def single_ms(poet: Poet, fields: dict[str, Any], repeats: int) -> float:
    return 1000 * median_seconds(lambda number: poet.write(**request_fields(number), **fields), repeats)


def batch_rate(poet: Poet, poems: int) -> float:
    def batch(_: int) -> None:
        for result in poet.write_many([Request.parse(request_fields(number)) for number in range(poems)]):
            if isinstance(result, MixpoetError):
                raise result

    on_gpu = poet.composer.device.type == "cuda"
    return poems / median_seconds(batch, repeats=3 if on_gpu else 1, warm_up=int(on_gpu))


def bench_generate(poet: Poet, poems: int = 1000, repeats: int = 40) -> dict[str, Any]:
    latency = single_ms(poet, {}, repeats)
    machine = describe(poet.composer.device)
    cases = {name: single_ms(poet, own, max(1, repeats // 4 // own.get("n", 1))) for name, own in _WIDER_CASES.items()}
    return {
        "poems_per_second": batch_rate(poet, poems),
        "batch_poems": poems,
        "one_poem_ms": latency,
        "one_poem_yardsticks": latency / machine["yardstick_ms"],
        **{f"{name}_ms": ms for name, ms in cases.items()},
        "beam": poet.manifest.decoding.beam,
        "precision": poet.precision,
        **describe(poet.composer.device),
        "yardstick_ms": machine["yardstick_ms"],
    }


def bench_prose(poet: ProsePoet, repeats: int) -> dict[str, Any]:
    """Both methods get the same topics and seeds. Where the baseline gives up, the time until then counts."""

    def write(number: int, fields: dict[str, Any]) -> None:
        with suppress(*[BadInput] * ("method" in fields)):
            poet.write(topic=7 * number % len(poet.topics), seed=number, **fields)

    def seconds(count: int, **fields: Any) -> list[float]:
        return all_seconds(lambda number: write(number, fields), count)

    poet.write(seed=0)
    searched, filtered = seconds(repeats), seconds(repeats, method="filter")
    return {
        "poems_per_second": repeats / sum(searched),
        "one_poem_ms": 1000 * median(searched),
        "filter_ms": 1000 * median(filtered),
        "filter_over_search": median(filtered) / median(searched),
        "filter_over_search_in_all": sum(filtered) / sum(searched),
        "sonnet_ms": 1000 * median(seconds(max(1, repeats // 4), scheme="sonnet")),
        "precision": poet.precision,
        **describe(torch.device("cpu")),
    }
