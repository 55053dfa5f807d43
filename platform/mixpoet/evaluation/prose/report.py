"""The evaluation of poets that learnt from prose, as a table and as JSON."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from mixpoet.evaluation.estimates import Estimate
from mixpoet.evaluation.prose.examiner import ProseExaminer
from mixpoet.evaluation.report import Entry, Report
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.poets.prose.poet import ProsePoet

_ROWS = {
    "valid_form": ("Follow their scheme", ".1%"),
    "outside_rhyme": ("Rhyme pairs that the outside dictionary confirms", ".1%"),
    "outside_coverage": ("Rhyme pairs that it covers", ".1%"),
    "control.corpus.topic": ("Topic in the judge's top 3", ".1%"),
    "topic_without_top_words": ("The same, with the topic's 20 top words struck out", ".1%"),
    "perplexity": ("Held-out perplexity", ".1f"),
    "network_perplexity": ("Of the network alone", ".1f"),
    "trigram_perplexity": ("Of a Kneser-Ney trigram model", ".1f"),
    "perplexity_gain": ("Below the trigram model's by", ".1%"),
    "fluency": ("Log-probability a token, under a separate model", ".2f"),
    "prose_fluency": ("Of held-out prose", ".2f"),
    "inter_js": ("Similarity between poems", ".2%"),
    "copy_rate": ("Copy a sentence", ".1%"),
    "slur_rate": ("Hold a slur", ".1%"),
    "seconds": ("Median seconds a quatrain", ".2f"),
}


def evaluate_prose(
    bundles: Mapping[str, ProseBundle], examiner: ProseExaminer, count: int, fields: dict[str, Any]
) -> Report:
    entries = {}
    for name, bundle in bundles.items():
        poet = ProsePoet(bundle, name)
        poems, seconds = examiner.write(poet, count, **fields)
        row = examiner.examine(poet, poems) | examiner.perplexities(bundle) | {"seconds": Estimate.exact(seconds)}
        entries[name] = Entry(poet.version, row, [poem.lines for poem in poems], {})
    return Report({"poems": count, **fields}, {"corpus": examiner.corpus.report.data_hash}, [], entries)


def prose_table(report: Report) -> str:
    def cell(estimate: Estimate, form: str) -> str:
        value, low, high = (format(number, form) for number in estimate)
        return value if low == high else f"{value} ({low} to {high})"

    entries = report.entries.values()
    rows = [
        [label, *(cell(entry.row[name], form) for entry in entries)]
        for name, (label, form) in _ROWS.items()
        if all(name in entry.row for entry in entries)
    ]
    return tabulate(rows, ["", *report.entries], "github", disable_numparse=True)
