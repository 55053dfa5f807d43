"""A quick row of results for either kind of poet, on the validation split: for searches and promotions."""

from dataclasses import dataclass

from mixpoet.errors import BadInput
from mixpoet.evaluation.metrics import Examiner, Row
from mixpoet.evaluation.prose.examiner import ProseExaminer
from mixpoet.evaluation.samples import write_samples
from mixpoet.poets.kinds import AnyPoet
from mixpoet.poets.poet import Poet
from mixpoet.poets.prose.poet import ProsePoet


@dataclass(frozen=True)
class Grader:
    examiner: Examiner | ProseExaminer
    poems: int

    def __call__(self, poet: AnyPoet) -> Row:
        if isinstance(self.examiner, Examiner) and isinstance(poet, Poet):
            return self.examiner.examine(write_samples(poet, self.examiner.panel))
        if isinstance(self.examiner, ProseExaminer) and isinstance(poet, ProsePoet):
            return self.examiner.examine(poet, self.examiner.write(poet, self.poems)[0])
        raise BadInput("a model of Chinese verse and one that learnt from prose cannot be compared", "model")
