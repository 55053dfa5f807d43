"""MRL: mutual reinforcement learning between two generators."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.evaluation.fluency import band_score
from mixpoet.models.model import PoemModel
from mixpoet.models.prompt import Prompt
from mixpoet.text.vocabulary import SPECIALS, START
from mixpoet.training import losses
from mixpoet.training.batches import Batch
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.recipes.base import MAIN, Schedule, Update, VerseRecipe, means, weighed

POLICY_WEIGHT = 0.7
SAMPLES_A_STEP = 64


def _surprisal(model: PoemModel, prompt: Prompt, tokens: Tensor) -> Tensor:
    return model.surprisal(prompt, model.keyword_encoder(prompt.keyword), tokens)


@torch.no_grad()
def _sample(model: PoemModel, prompt: Prompt) -> Tensor:
    stepper = model.stepper(prompt, model.keyword_encoder(prompt.keyword), 1)
    parents = torch.zeros_like(prompt.keyword[:, :1])
    tokens = [parents + START]
    for position in range(prompt.hints[0].numel()):
        logits = model.output(stepper.step(tokens[-1], parents, position))[..., SPECIALS:].float()
        tokens.append((logits - torch.empty_like(logits).exponential_().log()).argmax(2) + SPECIALS)
    return torch.cat(tokens[1:], 1).view(prompt.hints.shape)


class MutualReinforcement(VerseRecipe):
    """The rewards come from a small critic that learns from people's poems alone, never from evaluation's scorer."""

    def __init__(self, model: PoemModel, config: TrainConfig) -> None:
        super().__init__(model, config)
        size = model.embedding.num_embeddings
        self.peer = PoemModel(model.config, {}, size)
        halved = {name: -(-getattr(model.config, name) // 2) for name in ("hidden_size", "context_size")}
        self.critic = PoemModel(model.config.model_copy(update=halved), {}, size)
        self.grader = nn.Embedding.from_pretrained(torch.zeros(size, 3), freeze=False)
        self.commonness = nn.Parameter(torch.zeros(size))

    def groups(self) -> dict[str, list[nn.Parameter]]:
        rewarders = [*self.critic.parameters(), self.grader.weight, self.commonness]
        return {MAIN: [*self.model.parameters(), *self.peer.parameters()], "rewards": rewarders}

    def updates(self, batch: Batch, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        generators = (self.model, self.peer)
        own, peer = (_surprisal(generator, batch.prompt, batch.tokens) for generator in generators)
        loss, terms = weighed(batch, (own + peer).sum((1, 2))), means(nll=own)
        human = _surprisal(self.critic, batch.prompt, batch.tokens)
        # Ten times the logits, so that this one vector reaches the corpus's frequencies as fast as the networks learn.
        log_frequency = (10 * self.commonness).log_softmax(0)
        rewarder_loss = (human.mean() - log_frequency[batch.tokens].mean()) / self.config.workers
        if not stage.likelihood_only:
            prompt = Prompt(*(part[:SAMPLES_A_STEP] for part in batch.prompt))
            samples = [_sample(generator, prompt) for generator in generators]
            rewards = [self.rewards(prompt, poems, -human.mean(2), log_frequency) for poems in samples]
            better = torch.where((rewards[0] > rewards[1])[:, None, None], samples[0], samples[1])
            policy = torch.zeros_like(loss)
            for generator, poems, reward in zip(generators, samples, rewards, strict=True):
                twice = Prompt(*(torch.cat([part, part]) for part in prompt))
                surprisal = _surprisal(generator, twice, torch.cat([poems, better])).sum((1, 2))
                policy = policy + losses.policy_loss(surprisal, torch.cat([reward, torch.maximum(*rewards)])).mean()
            loss = torch.lerp(loss, policy / self.config.workers, POLICY_WEIGHT)
            terms |= means(sample_rarity=-log_frequency[samples[0]])
            rewarder_loss = rewarder_loss + self.grading_loss(batch.tokens, samples[0]) / self.config.workers
        yield Update(MAIN, loss, terms)
        yield Update("rewards", rewarder_loss, means(critic_nll=human))

    def grade(self, tokens: Tensor) -> Tensor:
        """Logits of three levels: random characters, generated verse, people's."""
        return self.grader(tokens.flatten(1)).sum(1)

    def grading_loss(self, human: Tensor, generated: Tensor) -> Tensor:
        babble = torch.randint_like(generated, self.grader.num_embeddings)
        logits = [self.grade(tokens).log_softmax(1) for tokens in (babble, generated, human)]
        return -torch.stack([own[:, level].mean() for level, own in enumerate(logits)]).mean()

    @torch.no_grad()
    def rewards(self, prompt: Prompt, poems: Tensor, human_lines: Tensor, log_frequency: Tensor) -> Tensor:
        """[poems]: fluency, coherence, TF-IDF and quality, each standardised over the batch."""
        lines = -_surprisal(self.critic, prompt, poems).mean(2)
        estranged = torch.cat([poems[:, :2].roll(1, 0), poems[:, 2:]], 1)
        coherence = lines[:, 2] + _surprisal(self.critic, prompt, estranged)[:, 2].mean(1)
        fluency = band_score(lines, human_lines.mean(), human_lines.std(correction=0)).mean(1)
        quality = self.grade(poems).float().softmax(1)
        parts = [fluency, coherence, -log_frequency[poems].mean((1, 2)), quality[:, 2] - quality[:, 0]]
        return F.layer_norm(torch.stack(parts), [len(poems)]).mean(0)
