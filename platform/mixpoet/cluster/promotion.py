"""Evaluate a candidate for an alias, and the alias's holder, on the validation split."""

from mixpoet.cluster.inputs import corpus_at, panel_for
from mixpoet.evaluation.gates import Gate, gates_against, own_gates
from mixpoet.evaluation.metrics import Examiner
from mixpoet.evaluation.panel import Protocol
from mixpoet.evaluation.samples import write_samples
from mixpoet.references import load


def run_gates(candidate: str, holder: str | None, corpus: str | None, keywords: int, device: str) -> list[Gate]:
    protocol = Protocol.parse({"split": "valid", "keywords": keywords, "mixture_keywords": keywords // 5})
    poet, held = load(candidate, device), load(holder, device) if holder else None
    examiner = Examiner(panel_for(corpus_at(corpus), protocol, device=device))
    row = examiner.examine(write_samples(poet, examiner.panel))
    if held is None:
        return own_gates(row)
    held_row = examiner.examine(write_samples(held, examiner.panel))
    return own_gates(row) + gates_against(row, poet.manifest.factors, held_row, held.manifest.factors)
