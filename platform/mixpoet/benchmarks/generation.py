"""Time writing, through the same call that the CLI and HTTP use."""

from typing import Any

from mixpoet.benchmarks.machine import describe, median_seconds
from mixpoet.errors import MixpoetError
from mixpoet.poets.poet import Poet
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
