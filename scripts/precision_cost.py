"""What reduced precision costs a model in held-out perplexity, and how often it lets a batch change a poem.

python scripts/precision_cost.py REF [CORPUS]
"""

import math
import sys
from itertools import pairwise

import torch
from torch.nn import functional as F

from mixpoet.benchmarks.generation import request_fields
from mixpoet.benchmarks.precision import stepwise_surprisal
from mixpoet.cluster.inputs import corpus_at, prose_at
from mixpoet.corpus.prose.tokens import encode as encode_prose
from mixpoet.decoding.prose.reader import Reader
from mixpoet.models.kernels import Precision, frozen
from mixpoet.poets.bundle import Bundle
from mixpoet.poets.kinds import open_bundle
from mixpoet.poets.poet import Poet
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.references import model_folder
from mixpoet.text.messages import Request
from mixpoet.training.examples import encode, thinned
from mixpoet.training.validation import validate

HELD_OUT, REPLAYS = 512, 150
PASSAGES, PASSAGE = 100, 256


def verse(bundle: Bundle, corpus: str | None) -> None:
    cpu = torch.device("cpu")
    rows = thinned(corpus_at(corpus).rows("valid", ["whole"], bundle.manifest.forms), HELD_OUT)
    groups = encode(rows, bundle.vocabulary, bundle.manifest.factors)
    exact = validate(bundle.model, groups)["prior_nll"]
    print(f"fp32: perplexity {math.exp(exact):.2f}")
    for precision in ("int8", "bf16") if torch.cuda.is_available() else ("int8",):
        device = torch.device("cuda") if precision == "bf16" else cpu
        fast = frozen(bundle.model, precision, device)
        cost = math.exp(validate(fast, groups, stepwise_surprisal)["prior_nll"] - exact) - 1
        poet = Poet(bundle, device=device, precision=precision)
        together = poet.write_many([Request.parse(request_fields(number)) for number in range(REPLAYS)])
        changed = sum(poet.write(**request_fields(number)) != own for number, own in enumerate(together))
        print(
            f"{precision} on {device}: perplexity {cost:+.3%}; {changed} of {REPLAYS} poems differ alone and in a batch"
        )


@torch.no_grad()
def prose(bundle: ProseBundle, corpus: str | None) -> None:
    held_out = prose_at(corpus, bundle.manifest.language.name).rows("valid")["text"]
    tokens = encode_prose(held_out, bundle.tables.words.tolist()).backwards()
    passages = torch.from_numpy(tokens[: PASSAGES * PASSAGE]).long().view(PASSAGES, PASSAGE)

    def nats(precision: Precision) -> float:
        reader, total = Reader(bundle.model.eval(), bundle.trigram, precision), 0.0
        state = reader.start(PASSAGES)
        for given, wanted in pairwise(passages.T):
            state = reader.read(state, given)
            total += F.nll_loss(reader.predict(state, bundle.model.config.ngram), wanted).item()
        return total / (PASSAGE - 1)

    exact = nats("fp32")
    print(f"fp32: perplexity {math.exp(exact):.2f}\nint8 on cpu: perplexity {math.exp(nats('int8') - exact) - 1:+.3%}")


def main(reference: str, corpus: str | None = None) -> None:
    bundle = open_bundle(model_folder(reference))
    if isinstance(bundle, ProseBundle):
        prose(bundle, corpus)
    else:
        verse(bundle, corpus)


if __name__ == "__main__":
    main(*sys.argv[1:])
