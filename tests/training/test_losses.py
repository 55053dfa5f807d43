"""Each term against a case worked by hand."""

from math import e, log

import numpy as np
import pytest
import torch
from torch import tensor

from mixpoet.models.styles import Gaussian
from mixpoet.training import losses
from mixpoet.training.batches import plain_batch, poem_weights
from mixpoet.training.recipes.base import Schedule

P_Y, Q_Y = tensor([[0.5, 0.5], [0.2, 0.8]]).log(), tensor([[0.9, 0.1], [0.25, 0.75]]).log()


def test_factor_terms_follow_eq_6_with_a_label_and_eq_7_without():
    terms = losses.factor_terms(P_Y, Q_Y, tensor([1, -1]), tensor(1.0))
    assert terms.weights[0].tolist() == [0, 1]
    assert terms.weights[1].sum().item() == pytest.approx(1)
    assert terms.keyword.tolist() == pytest.approx([log(2), -0.25 * log(0.2) - 0.75 * log(0.8)])
    assert terms.poem.tolist() == pytest.approx([log(10), 0])
    assert terms.entropy.tolist() == pytest.approx([0, -0.25 * log(0.25) - 0.75 * log(0.75)])


def test_gumbel_samples_follow_q_and_carry_gradient():
    torch.manual_seed(0)
    logits = Q_Y[1].repeat(4000, 1).requires_grad_()
    weights = losses.factor_terms(logits.detach(), logits, torch.full((4000,), -1), tensor(0.5)).weights
    assert weights.argmax(1).float().mean().item() == pytest.approx(0.75, abs=0.03)
    assert torch.autograd.grad(weights[:, 1].mean(), logits)[0][:, 1].sum() > 0.05


def test_gaussian_kl():
    posterior, prior = (
        Gaussian(tensor([[1.0, 0]]), tensor([[0.0, 1]])),
        Gaussian(tensor([[0.0, 0]]), tensor([[log(4), 0]])),
    )
    assert losses.gaussian_kl(posterior, prior).item() == pytest.approx((log(2) + 2 / 8 - 0.5) + (-0.5 + e / 2 - 0.5))


def test_bag_of_words():
    assert losses.bag_of_words(tensor([[0.5, 0.25, 0.25]]).log(), tensor([[[0, 1], [1, 2]]])).item() == pytest.approx(
        7 * log(2)
    )


def test_eqs_11_and_12():
    posterior, prior = tensor([0.8]).logit(), tensor([0.4]).logit()
    assert losses.discriminator_loss(posterior, prior).item() == pytest.approx(-log(0.8) - log(0.6))
    assert losses.adversarial_loss(posterior, prior).item() == pytest.approx(log(0.8) - log(0.4))


def test_policy_loss():
    assert losses.policy_loss(tensor([2.0, 3.0]), tensor([1.0, 5.0])).tolist() == pytest.approx([-2, 3], rel=1e-4)


def test_eq_8_weighs_two_means():
    assert poem_weights(np.array([True, False, False, False, False]), beta=2).tolist() == [1, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(("recipe", "bags"), [("aus", 0), ("ig", 1)])
def test_eq_8_whole_on_a_model_that_knows_nothing(new_run, recipe, bags):
    """With every weight 0, all distributions are uniform and the KL is 0."""
    run = new_run(f"recipe={recipe}", "alpha=3", "beta=0.5")
    for parameter in run.model.parameters():
        parameter.data.zero_()
    batch = plain_batch(run.material.train[0], slice(3))
    labels = np.array([[0, 1], [2, -1], [-1, -1]])
    batch = batch._replace(labels=tensor(labels), weights=tensor(poem_weights((labels >= 0).any(1), 0.5)))
    update = next(run.optimiser.recipe.updates(batch, Schedule(tensor(1.0), tensor(1.0)), run.config.stages[0]))
    text = (1 + bags) * 20 * log(run.model.embedding.num_embeddings)
    both, one, none = text + 4 * log(6), text + 4 * log(3), text  # without a label, -log p(y|w) and the entropy cancel
    assert update.loss.item() == pytest.approx((both + one) / 2 + 0.5 * none, rel=1e-5)


def test_reconstruction_alone_reaches_the_poem_classifier(new_run):
    run = new_run("alpha=0")
    batch = plain_batch(run.material.train[0], slice(8))
    batch = batch._replace(labels=torch.full_like(batch.labels, -1))
    style, state = run.model.style, run.model.keyword_encoder(batch.keyword)
    logits = style.classify(style.read(state, batch.tokens))
    mix = [losses.factor_terms(own.detach(), own, batch.labels[:, 0], tensor(1.0)).weights for own in logits]
    condition = run.model.prior_condition(state, mix, torch.zeros(8, style.noise_size))
    run.model.surprisal(batch.prompt, condition, batch.tokens).sum().backward()
    assert style.poem_classifiers[0][2].weight.grad.abs().sum() > 0
