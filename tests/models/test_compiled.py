import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from mixpoet.models.kernels import writing_precision
from mixpoet.models.operations import Operations

if writing_precision(torch.device("cpu")) != "int8":
    pytest.skip("the compiled kernels need Linux and AVX2", allow_module_level=True)

from mixpoet.models.compiled.jit import compiles_for
from mixpoet.models.compiled.linear import Int8Linear
from mixpoet.models.compiled.operations import CompiledOperations, compiled_norm

PLAIN, COMPILED = Operations(), CompiledOperations()
seeds, few = st.integers(0, 10_000), st.integers(1, 6)


@pytest.fixture(autouse=True, scope="module")
def no_gradients():
    with torch.no_grad():
        yield


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=3e-5, rtol=3e-5)


@given(seeds, st.integers(1, 70), st.integers(1, 200), st.integers(1, 70), st.sampled_from([1e-6, 1, 1e6]))
def test_a_row_of_a_product_is_near_the_truth_and_ignores_other_rows(seed, rows, depth, size, scale):
    torch.manual_seed(seed)
    linear, inputs = nn.Linear(depth, size, bias=False), scale * torch.randn(rows, depth) ** 3
    fast = Int8Linear(linear)
    outputs, most = fast(inputs), inputs.norm(dim=1, keepdim=True) * linear.weight.norm(dim=1)
    assert ((outputs - linear(inputs)).abs() <= 0.03 * most).all()
    assert torch.equal(outputs[-1], fast(inputs[-1]))


@pytest.mark.parametrize("used", [1, 2, 3, 4, 8, 17, 32, 64])
@pytest.mark.parametrize("stride", [1, 16])
def test_the_largest_sums_do_not_overflow(used, stride):
    """Sums are largest where the inputs are the weights. A stride of 16 puts both of a pair in one instruction."""
    places = torch.arange(64).view(-1, stride).T.flatten()[:used]
    linear = nn.Linear(64, 2)
    linear.weight.zero_()[:, places] = torch.tensor([[1.0], [-1.0]])
    inputs = torch.cat([linear.weight, torch.zeros(1, 64)])
    torch.testing.assert_close(Int8Linear(linear)(inputs), linear(inputs), rtol=0.03, atol=0.02)


def test_a_product_can_end_in_tanh():
    linear, inputs = nn.Linear(64, 40), torch.randn(7, 64) * torch.logspace(-3, 3, 7).unsqueeze(1)
    close(Int8Linear(linear, tanh=True)(inputs), Int8Linear(linear)(inputs).tanh())


@given(seeds, few, few, few, st.sampled_from([24, 64, 128]), st.booleans())
def test_gru(seed, poems, elders, beams, size, shared):
    torch.manual_seed(seed)
    table, context = 20 * torch.randn(9, 3 * size) ** 3, torch.randn(poems, 1 if shared else beams, 3 * size)
    tokens, parents = torch.randint(9, (poems, beams)), torch.randint(elders, (poems, beams))
    given = table, tokens, context, Int8Linear(nn.Linear(size, 3 * size)), torch.randn(poems, elders, size), parents
    close(COMPILED.gru(*given), PLAIN.gru(*given))


@given(seeds, few, few, few, st.integers(0, 40), st.sampled_from([8, 16, 64]), st.sampled_from([16, 40, 48]))
def test_attention(seed, poems, heads, tokens, earlier, size, hidden):
    torch.manual_seed(seed)
    store, expanded = (
        torch.randn(2, poems, heads, 50, size),
        3 * torch.randn(poems, tokens, 3 * heads * size + 2 * hidden),
    )
    sight = torch.cat([torch.rand(poems, tokens, earlier).round(), torch.eye(tokens).expand(poems, -1, -1)], 2).log()
    own = store.clone()
    torch.testing.assert_close(
        COMPILED.attend(own, sight, expanded), PLAIN.attend(store, sight, expanded), atol=2e-4, rtol=0
    )
    assert torch.equal(own, store)


@given(seeds, few, few, st.sampled_from([24, 32, 448]))
def test_norm(seed, poems, tokens, size):
    torch.manual_seed(seed)
    norm, inputs = nn.LayerNorm(size), 5 + torch.randn(poems, tokens, size)
    norm.weight.normal_(), norm.bias.normal_()
    close(compiled_norm(norm)(inputs), norm(inputs))


@given(seeds, few, few, st.integers(1, 9), st.sampled_from([0.1, 1, 100]))
def test_log_softmax(seed, poems, beams, blocks, scale):
    logits = scale * torch.randn(poems, beams, 64 * blocks, generator=torch.Generator().manual_seed(seed))
    close(COMPILED.log_softmax(logits.clone()), PLAIN.log_softmax(logits))


@given(seeds, few, few, st.integers(1, 9), st.integers(1, 90), st.sampled_from([0, 0.01, 0.5, 1]))
def test_best_finds_the_best_even_among_ties_and_closed_columns(seed, poems, beams, blocks, count, open_share):
    torch.manual_seed(seed)
    scores, totals, bias = (
        torch.randn(poems, *shape).round(decimals=1) for shape in [(beams, 64 * blocks), (beams,), (1, 64 * blocks)]
    )
    table, rows = (torch.rand(3, 64 * blocks) < open_share).float().log(), torch.randint(3, (poems, beams))
    values, parents, columns = COMPILED.best(scores.clone(), totals, bias, table, rows, count)
    assert torch.equal(values, PLAIN.best(scores, totals, bias, table, rows, count)[0])
    for poem, alive in enumerate(values.isfinite()):
        places = (parents * 64 * blocks + columns)[poem, alive]
        assert torch.equal(scores[poem].take(places), values[poem, alive])
        assert len(places.unique()) == len(places)


def test_scores_that_are_not_numbers_find_nothing():
    scores, zeros = torch.full((1, 2, 64), torch.nan), torch.zeros(1, 64)
    found = COMPILED.best(COMPILED.log_softmax(scores), zeros[:, :2], zeros[None], zeros, zeros[:, :2].long(), 5)
    assert [own.unique().tolist() for own in found] == [[-torch.inf], [0], [0]]


def printed(script, **variables):
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_kernels_run_where_no_cache_can_be_written():
    script = (
        "import torch; from mixpoet.models.compiled import ranking; x = torch.zeros(1, 1, 64);"
        "ranking.log_softmax(x.numpy()); print(ranking.log_softmax.stats.cache_path, x.exp().sum().round().item())"
    )
    only_place = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "/dev/null/cache"}
    assert printed(script, **only_place) == ["None", "1.0"]


@pytest.mark.parametrize("feature", ["avxvnni", "avx512vnni"])
def test_vnni_gives_the_very_products_of_avx2(feature):
    if not compiles_for(feature):
        pytest.skip(f"this CPU has no {feature}")
    script = """
import hashlib, torch
from mixpoet.models.compiled.linear import Int8Linear
torch.manual_seed(0)
for rows, depth, size in [(1, 1, 1), (3, 64, 16), (20, 200, 47), (70, 512, 1536)]:
    linear = torch.nn.Linear(depth, size).requires_grad_(False)
    for inputs in torch.randn(rows, depth) ** 3, torch.ones(rows, depth), linear.weight, -linear.weight:
        print(hashlib.sha256(Int8Linear(linear)(inputs).numpy().tobytes()).hexdigest())
"""
    plain, fast = (
        printed(script, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=own) for own in ("+avx2", f"+avx2,+{feature}")
    )
    assert len(plain) == 16 and fast == plain


@pytest.mark.parametrize("setting", ["NUMBA_CPU_NAME=generic", "NUMBA_ENABLE_AVX=0", "NUMBA_DISABLE_JIT=1"])
def test_poems_are_written_in_fp32_where_numba_may_not_use_avx2(setting):
    script = "import mixpoet; poet = mixpoet.load('zh'); print(poet.precision, len(poet.write(seed=1).poems[0].lines))"
    assert printed(script, **dict([setting.split("=")])) == ["fp32", "4"]
