"""Run the model and the search for a batch of planned poems of one form."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mixpoet.decoding.config import DecodingConfig
from mixpoet.decoding.constraints import Constraints
from mixpoet.decoding.copies import LineFilter
from mixpoet.decoding.masks import BookMasks
from mixpoet.decoding.plan import Plan
from mixpoet.decoding.search import Taste, candidates, search
from mixpoet.models.kernels import Precision, frozen
from mixpoet.models.prompt import KEYWORD_SLOTS, Genre, Prompt
from mixpoet.models.styles import GaussianStyle, Mix
from mixpoet.poets.bundle import Bundle
from mixpoet.prosody.books import get_book

MIX_DECIMALS = 3
_CONNECTIVES = "若使倘纵假应须合定必信始便教遣也亦岂争但因缘故为是非此莫"
Streams = list[np.random.Generator]


class Job(NamedTuple):
    """One poem to search for."""

    plan: Plan
    keyword: str
    mix: dict[str, list[float]]
    adventure: float
    stream: tuple[int, ...]
    """Seeds the poem's own random numbers, so that nothing else in its batch can change it."""
    least_noise: float = 0.0


class Found(NamedTuple):
    tokens: np.ndarray
    """[hypotheses, positions], best first."""
    mix: dict[str, dict[str, float]]


class Composer:
    def __init__(self, bundle: Bundle, decoding: DecodingConfig, device: torch.device, precision: Precision) -> None:
        self.decoding, self.device, self.tables = decoding, device, bundle.tables
        self.vocabulary = bundle.vocabulary
        self.model = frozen(bundle.model, precision, device)
        self.factors = self.model.style.factors
        self.copies = LineFilter(bundle.tables.lines.to(device))
        self.class_pull = bundle.tables.class_pull.float().to(device)
        self.log_frequency = bundle.tables.log_frequency.to(device)
        self.connectives = torch.zeros_like(self.log_frequency)
        self.connectives[self.vocabulary.encode(_CONNECTIVES)] = 1
        self.frequency = self.log_frequency.exp()
        self._masks: dict[str, BookMasks] = {}

    @cached_property
    def phrases(self) -> Tensor:
        return (-self.decoding.stock * self.tables.phrase_matrix()).to(self.device)

    def masks(self, book: str) -> BookMasks:
        if book not in self._masks:
            self._masks[book] = BookMasks(get_book(book), self.vocabulary, self.tables.doubled, self.device)
        return self._masks[book]

    def is_copy(self, line: str) -> bool:
        return bool(self.copies.holds(self._tensor(self.vocabulary.encode(line), torch.long)))

    def _tensor(self, values: object, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(np.asarray(values), dtype=dtype, device=self.device)

    @torch.inference_mode()
    def compose(self, jobs: Sequence[Job], book: str, beam: int, commit: bool) -> list[Found]:
        model, masks = self.model, self.masks(book)
        streams = [np.random.default_rng(job.stream) for job in jobs]
        boldness = self._tensor([[2 * job.adventure] for job in jobs])
        keyword = self._tensor(self.vocabulary.encode_padded([j.keyword for j in jobs], KEYWORD_SLOTS), torch.long)
        keyword_state = model.keyword_encoder(keyword)
        inferred = [self._inferred(logits) for logits in model.style.infer(keyword_state)]
        mix = [self._mixed(jobs, factor, weights) for factor, weights in zip(self.factors, inferred, strict=True)]
        noise = self._tensor([stream.standard_normal(model.style.noise_size) for stream in streams])
        condition = model.prior_condition(
            keyword_state, mix, noise * self.decoding.latent * (1 + boldness.clamp(max=1)) / 2
        )

        bias = self._bias(condition, mix, inferred, boldness, streams)
        rules = Constraints([job.plan for job in jobs], masks, self.vocabulary, self.copies, bias)
        rhyme = self._tensor([self._rhyme_hint(job.plan, masks) for job in jobs], torch.long)
        prompt = Prompt(keyword, torch.full_like(rhyme, Genre.LYRIC), rhyme, rules.hints)
        taste = self._taste(jobs, streams, beam)
        tokens, scores = search(model, model.stepper(prompt, condition, beam), rules, taste, beam, commit)

        tokens, alive = tokens.cpu(), scores.isfinite().cpu().numpy()
        shown = [weights.double().round(decimals=MIX_DECIMALS).tolist() for weights in mix]
        return [
            Found(
                tokens[row].numpy()[alive[row]],
                {f: dict(zip(c, w[row], strict=True)) for (f, c), w in zip(self.factors.items(), shown, strict=True)},
            )
            for row in range(len(jobs))
        ]

    def _inferred(self, logits: Tensor) -> Tensor:
        """Weights are rounded so that they still sum to one: a returned mix, sent back, replays its poem."""
        if self.decoding.infer == "class":
            return torch.zeros_like(logits).scatter_(1, logits.argmax(1, keepdim=True), 1)
        steps = (logits.double().softmax(1).cumsum(1) * 10**MIX_DECIMALS).round()
        return (F.pad(steps, (1, 0)).diff() / 10**MIX_DECIMALS).float()

    def _mixed(self, jobs: Sequence[Job], factor: str, inferred: Tensor) -> Tensor:
        given = self._tensor([job.mix.get(factor, [-1.0] * inferred.size(1)) for job in jobs])
        return torch.where(given < 0, inferred, given)

    def _bias(self, condition: Tensor, mix: Mix, inferred: Mix, boldness: Tensor, streams: Streams) -> Tensor:
        """[poems, vocabulary] soft preferences, which average 0 over a typical text."""
        bias = self.decoding.argument * (boldness - 2) * self.connectives
        if self.decoding.whim:
            draws = self._tensor([stream.standard_exponential(bias.size(1), np.float32) for stream in streams])
            bias -= self.decoding.whim * boldness * (1 + boldness) / 2 * draws.clamp(min=1e-3).log()
        if self.decoding.plan and isinstance(self.model.style, GaussianStyle):
            bias += self.decoding.plan * (self.model.style.bag_of_words(condition) - self.log_frequency).clamp(-3, 3)
        if self.decoding.style and len(self.class_pull):
            bias += self.decoding.style * (torch.cat(mix, 1) - torch.cat(inferred, 1)) @ self.class_pull
        return bias - (bias @ self.frequency).unsqueeze(1)

    def _rhyme_hint(self, plan: Plan, masks: BookMasks) -> int:
        """The model knows Pingshui's classes only; another book's class hints at the one that it mostly is."""
        if not plan.rhyme or masks.book.name == "pingshui":
            return plan.rhyme
        words = masks.members[plan.rhyme]
        votes = np.bincount(self.masks("pingshui").first_rhyme[words], minlength=2)
        return int(votes[1:].argmax()) + 1

    def _taste(self, jobs: Sequence[Job], streams: Streams, beam: int) -> Taste:
        taste = Taste()
        # A model that decodes with no randomness of its own still gets bolder past the default.
        levels = [
            max(
                job.least_noise,
                2 * job.adventure * self.decoding.noise,
                0 if self.decoding.whim else 2 * job.adventure - 1,
            )
            for job in jobs
        ]
        if any(levels):
            shape = (jobs[0].plan.demands.form.size, candidates(beam))
            noise = [level * stream.gumbel(size=shape) for level, stream in zip(levels, streams, strict=True)]
            taste = taste._replace(noise=self._tensor(np.stack(noise, 1)))
        if self.decoding.stock:
            taste = taste._replace(phrases=self.phrases)
        return taste
