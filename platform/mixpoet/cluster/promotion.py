"""Evaluate a candidate for an alias, and the alias's holder, on the validation split."""

from mixpoet.cluster.inputs import background_of, corpus_at, panel_for, prose_at
from mixpoet.evaluation.gates import Gate, gates_against, own_gates
from mixpoet.evaluation.grading import Grader
from mixpoet.evaluation.metrics import Examiner
from mixpoet.evaluation.panel import Protocol
from mixpoet.evaluation.prose.examiner import ProseExaminer
from mixpoet.models.config import Factors
from mixpoet.poets.kinds import AnyPoet
from mixpoet.poets.poet import Poet
from mixpoet.references import load


def _controls(poet: AnyPoet) -> Factors:
    return poet.factors if isinstance(poet, Poet) else {"topic": list(map(str, range(len(poet.topics))))}


def run_gates(candidate: str, holder: str | None, corpus: str | None, keywords: int, device: str) -> list[Gate]:
    protocol = Protocol.parse({"split": "valid", "keywords": keywords, "mixture_keywords": keywords // 5})
    poet, held = load(candidate, device), load(holder, device) if holder else None
    if isinstance(poet, Poet):
        grade = Grader(
            Examiner(panel_for(corpus_at(corpus, background_of([poet.manifest])), protocol, device=device)), keywords
        )
    else:
        grade = Grader(ProseExaminer(prose_at(corpus, poet.manifest.language.name), "valid"), keywords)
    row = grade(poet)
    return own_gates(row) + (gates_against(row, _controls(poet), grade(held), _controls(held)) if held else [])
