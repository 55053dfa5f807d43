"""What reduced precision costs a model in held-out perplexity, and how often it lets a batch change a poem.

python scripts/precision_cost.py REF [CORPUS]
"""

import math
import sys

import torch

from mixpoet.benchmarks.generation import request_fields
from mixpoet.cluster.inputs import corpus_at
from mixpoet.models.kernels import frozen
from mixpoet.poets.bundle import load_bundle
from mixpoet.poets.poet import Poet
from mixpoet.references import model_folder
from mixpoet.text.messages import Request
from mixpoet.training.examples import encode, thinned
from mixpoet.training.validation import validate

HELD_OUT, REPLAYS = 512, 150


def main(reference: str, corpus: str | None = None) -> None:
    bundle, cpu = load_bundle(model_folder(reference)), torch.device("cpu")
    rows = thinned(corpus_at(corpus).rows("valid", ["whole"], bundle.manifest.forms), HELD_OUT)
    groups = encode(rows, bundle.vocabulary, bundle.manifest.factors)
    exact = validate(bundle.model, groups)["prior_nll"]
    print(f"fp32: perplexity {math.exp(exact):.2f}")
    for precision in ("int8", "bf16") if torch.cuda.is_available() else ("int8",):
        device = torch.device("cuda") if precision == "bf16" else cpu
        cost = math.exp(validate(frozen(bundle.model, precision, device), groups)["prior_nll"] - exact) - 1
        poet = Poet(bundle, device=device, precision=precision)
        together = poet.write_many([Request.parse(request_fields(number)) for number in range(REPLAYS)])
        changed = sum(poet.write(**request_fields(number)) != own for number, own in enumerate(together))
        print(
            f"{precision} on {device}: perplexity {cost:+.3%}; {changed} of {REPLAYS} poems differ alone and in a batch"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
