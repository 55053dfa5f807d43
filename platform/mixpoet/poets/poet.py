"""Requests in, regulated Chinese verse out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, product

import numpy as np
import torch

from mixpoet.decoding.automaton import FREE
from mixpoet.decoding.config import DecodingConfig
from mixpoet.decoding.plan import Planner
from mixpoet.errors import BadInput, MixpoetError, unsatisfiable
from mixpoet.models.kernels import Precision, writing_precision
from mixpoet.poets.base import BasePoet
from mixpoet.poets.bundle import Bundle
from mixpoet.poets.composer import Composer, Found, Job
from mixpoet.poets.controls import read_demands, read_mixes
from mixpoet.poets.keywords import Lexicon, Placed, place_keyword
from mixpoet.prosody.books import get_book, pinyin
from mixpoet.prosody.checker import read
from mixpoet.prosody.forms import AS_MARKS
from mixpoet.text.messages import MAX_BEAM, PROSE_FIELDS, Mix, ModelInfo, Poem, Request, Response, drawn_seed
from mixpoet.text.normalise import han_runs, normalise

_ROWS_AT_ONCE = {"cpu": 256, "cuda": 20_480}
"""Hypotheses in one search: what fits a CPU's cache, and what fills a GPU."""
_RETRY_NOISE = (0.0, 0.6, 1.0)
_VARIETY_NOISE = 0.3


@dataclass
class _Order:
    """A request on its way. Each poem to be written has a slot."""

    request: Request
    seed: int
    placed: Placed
    mixes: list[dict[str, list[float]]]
    """For each slot."""
    poems: dict[int, Poem] = field(default_factory=dict)
    used_lines: set[str] = field(default_factory=set)

    @property
    def missing(self) -> list[int]:
        return [slot for slot in range(len(self.mixes)) if slot not in self.poems]

    def searches(self, shared: bool) -> list[list[int]]:
        """The slots that each search fills: one, or if `shared` all those of one mix."""
        size = self.request.n if shared else 1
        return [list(slots) for _, slots in groupby(self.missing, lambda slot: slot // size)]

    def job(self, slot: int, attempt: int) -> Job:
        noise = max(_RETRY_NOISE[attempt % len(_RETRY_NOISE)], _VARIETY_NOISE if slot % self.request.n else 0)
        keyword, stream = "".join(self.placed.words), (self.seed, slot, attempt)
        return Job(self.placed.plan, keyword, self.mixes[slot], self.request.adventure, stream, noise)


class Poet(BasePoet):
    def __init__(
        self,
        bundle: Bundle,
        name: str | None = None,
        device: str | torch.device = "cpu",
        decoding: DecodingConfig | None = None,
        precision: Precision | None = None,
        blocklist: Sequence[str] = (),
    ) -> None:
        device = torch.device(device)
        self.manifest = bundle.manifest.model_copy(update={"decoding": decoding or bundle.manifest.decoding})
        self.name, self.version = name or self.manifest.name, self.manifest.version
        self.precision = precision or writing_precision(device)
        self.composer = Composer(bundle, self.manifest.decoding, device, self.precision)
        self.blocklist = [word for text in blocklist for word in han_runs(normalise(text))]
        self.factors = self.composer.factors
        self.vocabulary = self.composer.vocabulary
        self._lexicon = Lexicon(bundle.tables.words, self.vocabulary, self.composer.model.embedding.weight)

    def mixtures(self) -> list[dict[str, str]]:
        """Every choice of one class a factor."""
        return [dict(zip(self.factors, classes, strict=True)) for classes in product(*self.factors.values())]

    def describe(self) -> ModelInfo:
        own = {"forms": self.manifest.forms, "beam": self.manifest.decoding.beam, "licence": self.manifest.licence}
        return ModelInfo.parse({"name": self.name, "version": self.version, "factors": self.factors, **own})

    def write_many(self, requests: Sequence[Request]) -> list[Response | MixpoetError]:
        accepted = [self._accept(request) for request in requests]
        orders = [order for order in accepted if isinstance(order, _Order)]
        for attempt in range(len(_RETRY_NOISE) + 1):
            orders = [order for order in orders if order.missing]
            self._fill(orders, attempt)
        return [self._respond(order) if isinstance(order, _Order) else order for order in accepted]

    def _accept(self, request: Request) -> _Order | BadInput:
        plan = Planner(self.composer.masks(request.book), self.vocabulary, self.composer.is_copy).plan
        try:
            self._refuse(request, PROSE_FIELDS, "a model that learnt from prose, such as nl")
            mixes = read_mixes(request, self.factors)
            placed = place_keyword(request.keyword, read_demands(request, self.blocklist), self._lexicon, plan)
        except BadInput as refusal:
            return refusal
        return _Order(request, drawn_seed(request), placed, mixes)

    def _fill(self, orders: list[_Order], attempt: int) -> None:
        """Search for the missing poems.

        A poem that shares a line with its siblings is tried again with more noise. What is still missing at
        last has little room to differ, and is taken from one search of the widest beam for each mix.
        """
        last_resort, decoding = attempt == len(_RETRY_NOISE), self.manifest.decoding
        batches = defaultdict(list)
        for order in orders:
            beam = MAX_BEAM if last_resort else order.request.beam or decoding.beam
            for slots in order.searches(last_resort):
                batches[order.placed.plan.demands.form, order.request.book, beam].append((order, slots))
        for (_, book, beam), work in batches.items():
            size = max(1, _ROWS_AT_ONCE[self.composer.device.type] // beam)
            for part in (work[start : start + size] for start in range(0, len(work), size)):
                jobs = [order.job(slots[0], attempt) for order, slots in part]
                results = self.composer.compose(jobs, book, beam, decoding.commit and not last_resort)
                for (order, slots), found in zip(part, results, strict=True):
                    self._take(order, slots, found, last_resort)

    def _take(self, order: _Order, slots: list[int], found: Found, last_resort: bool) -> None:
        demands = order.placed.plan.demands
        for tokens in found.tokens if last_resort else found.tokens[:1]:
            lines = demands.form.cut(self._spell(tokens, demands.fixed))
            own = {line for line, fixed in zip(lines, demands.form.cut(demands.fixed), strict=True) if FREE in fixed}
            is_new = all(lines != poem.lines for poem in order.poems.values())
            is_wanted = slots and is_new and (last_resort or own.isdisjoint(order.used_lines))
            if is_wanted and (poem := _annotate(lines, order, found.mix)):
                order.poems[slots.pop(0)] = poem
                order.used_lines |= own

    def _spell(self, tokens: np.ndarray, fixed: str) -> str:
        """Fixed characters come from the request, since the model may not know them."""
        pairs = zip(tokens.tolist(), fixed, strict=True)
        return "".join([self.vocabulary.character(token) if char == FREE else char for token, char in pairs])

    def _respond(self, order: _Order) -> Response | BadInput:
        if not order.poems:
            return unsatisfiable("no poem meets these constraints together; open more places or avoid less", "template")
        if order.missing:
            return unsatisfiable(f"these constraints leave room for only {len(order.poems)} distinct poems", "n")
        poems = [order.poems[slot] for slot in sorted(order.poems)]
        return Response(model=self.name, version=self.version, seed=order.seed, poems=poems, notes=order.placed.notes)


def _annotate(lines: list[str], order: _Order, mix: Mix) -> Poem | None:
    """Add tones, rhyme and pinyin. The checker has the last word: a poem that it fails is never returned."""
    book = get_book(order.request.book)
    reading = read(lines, book)
    if not reading.ok or reading.rhyme is None:
        return None
    tones, pinned = reading.spoken_tones(), order.placed.plan.rhyme
    return Poem(
        lines=lines,
        mix=mix,
        tones=[line.translate(AS_MARKS) for line in tones],
        rhyme=book.classes[pinned - 1] if pinned else reading.rhyme,
        pinyin=[" ".join(map(pinyin, line, spoken)) for line, spoken in zip(lines, tones, strict=True)],
        keywords=order.placed.words,
    )
