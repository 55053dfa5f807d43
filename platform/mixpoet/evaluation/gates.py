"""What a model must show before it takes an alias from another."""

from typing import NamedTuple

from mixpoet.evaluation.metrics import Row, guard_holds
from mixpoet.models.config import Factors


class Gate(NamedTuple):
    name: str
    passed: bool
    detail: str


def own_gates(row: Row) -> list[Gate]:
    margin = min(estimate.value for name, estimate in row.items() if name.startswith("fluency_margin"))
    return [
        Gate(
            "valid_form",
            row["valid_form"].value == 1,
            f"{row['valid_form'].value:.1%} of its poems pass the checker",
        ),
        Gate("copy_rate", row["copy_rate"].value == 0, f"{row['copy_rate'].value:.1%} copy a line"),
        Gate(
            "fluency_guard",
            guard_holds(row),
            f"its worst mixture is {margin:+.2f} nats a character from people",
        ),
    ]


def gates_against(row: Row, factors: Factors, held: Row, held_factors: Factors) -> list[Gate]:
    """A figure fails only when its whole 95% interval is on the wrong side of the holder's."""
    lost = [f"{name}={c}" for name, classes in held_factors.items() for c in classes if c not in factors.get(name, ())]
    gates = [
        Gate(
            "factors",
            not lost,
            f"callers would lose {', '.join(lost)}" if lost else "it has all the holder's",
        )
    ]
    higher = ["coherence", "keyword_rate", *(f"control.corpus.{name}" for name in held_factors)]
    for name in (name for name in (*higher, "inter_js", "intra_js") if name in row and name in held):
        passed = row[name].high >= held[name].low if name in higher else row[name].low <= held[name].high
        gates.append(Gate(name, passed, f"{row[name].value:.4g} against the holder's {held[name].value:.4g}"))
    return gates
