import warnings

import pytest
import torch

from mixpoet.benchmarks.precision import stepwise_surprisal
from mixpoet.models.config import ModelConfig
from mixpoet.models.kernels import frozen, writing_precision
from mixpoet.models.model import PoemModel
from mixpoet.models.prompt import Prompt
from mixpoet.models.recurrence import gru_states, gru_update
from mixpoet.text.vocabulary import START

SIZES = {"embedding_size": 32, "hidden_size": 48, "encoder_size": 16, "context_size": 24, "keyword_size": 8, "heads": 2}
FACTORS = {"a": ["x", "y"], "b": ["x", "y", "z"], "c": ["x", "y"]}
CPU = torch.device("cpu")


def case(decoder, lines=4, length=5, **config):
    torch.manual_seed(0)
    model = PoemModel(ModelConfig(decoder=decoder, latent_size=6, **SIZES, **config), FACTORS, 128).eval()
    tokens = torch.randint(3, 128, (3, lines, length))
    prompt = Prompt(
        torch.randint(128, (3, 4)), torch.tensor([0, 1, 4]), torch.tensor([0, 3, 30]), tokens * (tokens % 4 == 0)
    )
    return model, prompt, torch.randn(3, 8 + model.style.size), tokens


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
@pytest.mark.parametrize(("lines", "length", "tied"), [(4, 5, True), (8, 7, False)])
@pytest.mark.parametrize("commit", [False, True])
@torch.no_grad()
def test_stepwise_scores_equal_training_scores(decoder, lines, length, tied, commit):
    """Hypotheses take random parents at every step, as in a beam."""
    model, prompt, condition, _ = case(decoder, lines, length, tied=tied)
    stepper, rows = model.stepper(prompt, condition, 4), torch.arange(3).unsqueeze(1)
    parents, text, scores = torch.zeros(3, 1, dtype=torch.long), torch.full((3, 1, 1), START), torch.zeros(3, 1, 0)
    for position in range(lines * length):
        log_p = model.output(stepper.step(text[..., -1], parents, position)).log_softmax(2)
        beams = 1 if commit and (position + 1) % length == 0 else 4
        parents, tokens = torch.randint(log_p.size(1), (3, beams)), torch.randint(3, 128, (3, beams))
        text = torch.cat([text[rows, parents], tokens.unsqueeze(2)], 2)
        scores = torch.cat([scores[rows, parents], log_p[rows, parents, tokens].unsqueeze(2)], 2)
    for beam in range(text.size(1)):
        surprisal = model.surprisal(prompt, condition, text[:, beam, 1:].view(3, lines, length))
        torch.testing.assert_close(-surprisal.flatten(1), scores[:, beam], atol=1e-4, rtol=0)


def test_the_gru_is_torchs():
    cell, inputs, state = torch.nn.GRUCell(3, 4), torch.randn(2, 3), torch.randn(2, 4)
    gates = inputs @ cell.weight_ih.T + cell.bias_ih, state @ cell.weight_hh.T + cell.bias_hh
    torch.testing.assert_close(gru_update(*gates, state), cell(inputs, state))


@pytest.mark.parametrize("seed", range(8))
def test_a_texts_states_and_gradients_are_those_of_single_steps(seed):
    torch.manual_seed(seed)
    grus, steps, poems, size = torch.randint(1, 6, (4,)).tolist()
    shapes = [(grus, steps, poems, 3 * size), (grus, poems, size), (grus, size, 3 * size), (3 * size,)][: 3 + seed % 2]
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]
    gates, state, weight, *bias = inputs
    stepwise = [state := gru_update(own, state @ weight + sum(bias), state) for own in gates.unbind(1)]
    torch.testing.assert_close(gru_states(*inputs), torch.stack(stepwise, 1))
    assert torch.autograd.gradcheck(gru_states, inputs, fast_mode=True)


def test_bf16_gives_the_gradients_of_fp32():
    model, *inputs = case("gru")
    gradients = []
    for bf16 in (False, True):
        with torch.autocast("cpu", torch.bfloat16, bf16):
            loss = model.surprisal(*inputs).sum() + model.style.encoder(inputs[-1]).sum()
        gradients.append(torch.autograd.grad(loss, [model.decoder.state_gates.weight, model.style.encoder.recurrent]))
    for exact, rounded in zip(*gradients, strict=True):
        assert 0 < (exact - rounded).norm() < 0.03 * exact.norm()


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.1), ("int8", 0.1)])
@torch.no_grad()
def test_fast_kernels_agree_with_fp32(decoder, precision, tolerance):
    if precision == "int8" and writing_precision(CPU) != "int8":
        pytest.skip("these kernels need AVX2")
    model, *inputs = case(decoder)
    with warnings.catch_warnings(action="error"):  # torch warns of deprecated calls
        fast = stepwise_surprisal(frozen(model, precision, CPU), *inputs)
    torch.testing.assert_close(fast, model.surprisal(*inputs), atol=tolerance, rtol=0)


@pytest.mark.parametrize("recipe", ["ig", "aus"])
def test_a_factor_moves_only_its_own_subspace_of_the_prior(recipe):
    style = case("gru", recipe=recipe)[0].style
    state, noise = torch.randn(1, 8), torch.randn(1, style.noise_size)
    mix = [torch.eye(size)[:1] for size in style.classes]
    before, after = (
        style.sample_prior(state, mix, noise),
        style.sample_prior(state, [mix[0], mix[1].flip(1), mix[2]], noise),
    )
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True, False, True]
