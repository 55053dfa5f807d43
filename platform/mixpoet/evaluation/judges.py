"""Classifiers that judge poems from outside: TF-IDF of characters and bigrams, and logistic regression."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline

from mixpoet.evaluation.estimates import Estimate, bootstrap

Lines = Sequence[str]
_STRENGTH = 4.0


def _classifier() -> Pipeline:
    return make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(C=_STRENGTH, class_weight="balanced", max_iter=300),
    )


def _texts(poems: Sequence[Lines]) -> list[str]:
    return ["|".join(lines) for lines in poems]


class Judge:
    """Tells one factor's classes apart. Its name is a hash of all that it was fitted on."""

    def __init__(self, poems: Sequence[Lines], labels: Sequence[str]) -> None:
        texts = _texts(poems)
        self.name = hashlib.sha256(json.dumps([_STRENGTH, texts, list(labels)]).encode()).hexdigest()[:12]
        self._pipeline = _classifier().fit(texts, labels)
        self.classes: list[str] = self._pipeline.classes_.tolist()

    def classify(self, poems: Sequence[Lines]) -> NDArray[np.str_]:
        return self._pipeline.predict(_texts(poems))

    def probability(self, poems: Sequence[Lines], name: str) -> NDArray[np.float64]:
        return self._pipeline.predict_proba(_texts(poems))[:, self.classes.index(name)]


def real_or_generated(human: Sequence[Lines], generated: Sequence[Lines]) -> Estimate:
    """Cross-validated accuracy at telling the two apart; 0.5 is perfect.

    Poem i of each side has the same keyword. A pair stays in one fold: parted, its keyword would teach the
    judge the wrong answer and flatter the model.
    """
    truth, pairs = np.repeat([0, 1], len(human)), np.tile(np.arange(len(human)), 2)
    folds = GroupKFold(min(5, len(human)))
    said = cross_val_predict(_classifier(), _texts([*human, *generated]), truth, groups=pairs, cv=folds)
    return bootstrap((said == truth).reshape(2, -1).mean(0))
