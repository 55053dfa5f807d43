"""A request's controls, read as a writer means them and checked against each other."""

import math
import re
from collections.abc import Sequence
from itertools import product

from mixpoet.decoding.automaton import FREE
from mixpoet.decoding.demands import Demands
from mixpoet.errors import BadInput, unsatisfiable
from mixpoet.models.config import Factors
from mixpoet.prosody.books import Book, get_book
from mixpoet.prosody.forms import FORM_OF_SHAPE, FORMS, Form
from mixpoet.text.messages import MAX_POEMS, Mix, Request
from mixpoet.text.normalise import HAN, han_runs, normalise

_BLANKS = re.compile("[_□○?*]")
_NOT_TEXT = re.compile(r"[^\w]")
_NOT_HAN = re.compile(f"[^{HAN}_]")
_CLASS_NAME = re.compile("^(?:[上下]平声?)?(.+?)[韵部]?$")


def read_demands(request: Request, blocklist: Sequence[str] = ()) -> Demands:
    """Everything but the keyword, which may need stand-ins."""
    template = [_characters(line, "template") for line in request.template]
    acrostic = _characters(request.acrostic, "acrostic") if request.acrostic else ""
    form = _form(request, template, acrostic)
    lines = _fixed_lines(form, template, acrostic)
    avoid = tuple(dict.fromkeys(word for text in request.avoid for word in words_to_avoid(text))) + tuple(blocklist)
    field = "template" if "".join(template).strip(FREE) else "acrostic"
    for word in avoid:
        if any(word in line for line in lines):
            raise unsatisfiable(f"{word} is to be avoided, but the {field} holds it", "avoid")
    rhymes = _rhymes(request.rhyme, get_book(request.book)) if request.rhyme.strip() else ()
    return Demands(form, "".join(lines), (), rhymes, avoid, field)


def _characters(text: str, field: str) -> str:
    text = normalise(text).strip()
    if not _BLANKS.search(text[:-1]):
        text = text.removesuffix("?") if len(text) in (6, 8) else text  # a whole line that asks a question
    text = _NOT_TEXT.sub("", _BLANKS.sub(FREE, text))
    if stranger := _NOT_HAN.search(text):
        raise BadInput(f"{stranger[0]!r} is not a Chinese character; write _ for an open place", field)
    return text


def words_to_avoid(text: str) -> list[str]:
    words = han_runs(normalise(text))
    if text.strip() and not words:
        raise BadInput(f"{text!r} has no Chinese character", "avoid")
    return words


def _form(request: Request, template: list[str], acrostic: str) -> Form:
    """Where the request names no form, a template or a long acrostic tells it."""
    form = FORMS[request.form]
    if "form" in request.model_fields_set:
        return form
    lines = 8 if max(len(template), len(acrostic)) > 4 else form.lines
    return FORM_OF_SHAPE.get((lines, max(map(len, template), default=0)), FORM_OF_SHAPE[lines, form.length])


def _fixed_lines(form: Form, template: list[str], acrostic: str) -> list[str]:
    for field, count in (("template", len(template)), ("acrostic", len(acrostic))):
        if count > form.lines:
            raise BadInput(f"it is for {count} lines, and a {form.name} has {form.lines}", field)
    lines = [line or FREE * form.length for line in template + [""] * (form.lines - len(template))]
    for number, line in enumerate(lines):
        if len(line) != form.length:
            message = f"line {number + 1} has {len(line)} places, and a {form.name} line has {form.length}"
            raise BadInput(f"{message}; write _ for each open place", "template")
        head = acrostic[number : number + 1].strip(FREE)
        if head and line[0] not in (FREE, head):
            raise unsatisfiable(f"line {number + 1} must begin with {head}, but the template has {line[0]}", "acrostic")
        lines[number] = (head or line[0]) + line[1:]
    return lines


def _rhymes(text: str, book: Book) -> tuple[str, ...]:
    name = _CLASS_NAME.sub(r"\1", "".join(normalise(text).split()))
    if named := tuple(rhyme for rhyme in book.classes if name in (rhyme, rhyme[-1])):
        return named
    entry = book.entry(name) if len(name) == 1 else None
    if entry and entry.rhymes:
        return entry.usual_rhymes or entry.rhymes
    if entry:
        raise unsatisfiable(f"{name} is oblique in {book.name}, and regulated verse rhymes on level tones", "rhyme")
    raise BadInput(f"{text!r} is no character or class of {book.name}: {' '.join(book.classes)}", "rhyme")


def read_mixes(request: Request, factors: Factors) -> list[dict[str, list[float]]]:
    """The mix of each poem to be written."""
    given = _read_mix(request.mix, factors)
    varied = {name: len(classes) for name, classes in factors.items() if request.each_mixture and name not in given}
    if (count := request.n * math.prod(varied.values())) > MAX_POEMS:
        raise BadInput(f"with each_mixture that makes {count} poems, and the limit is {MAX_POEMS}", "n")
    choices = product(*([[float(i == j) for j in range(size)] for i in range(size)] for size in varied.values()))
    return [given | dict(zip(varied, choice, strict=True)) for choice in choices for _ in range(request.n)]


def _read_mix(asked: Mix, factors: Factors) -> dict[str, list[float]]:
    """Weights that sum to one, in the order of the classes, for each factor that the request names."""
    mix = {}
    for given, weights in asked.items():
        factor = _choice(given, list(factors), "factor", "mix")
        by_class = dict.fromkeys(factors[factor], 0.0)
        for name, weight in weights.items():
            by_class[_choice(name, factors[factor], "class", f"mix.{factor}")] += weight
        total = sum(by_class.values())
        if not total:
            raise BadInput("give at least one class a weight above 0", f"mix.{factor}")
        mix[factor] = [weight / total for weight in by_class.values()]
    return mix


def _choice(given: str, choices: list[str], noun: str, field: str) -> str:
    match = given if given in choices else {c.casefold(): c for c in choices}.get(given.strip().casefold())
    if match is None:
        raise BadInput(f"unknown {noun} {given!r}; this model has {', '.join(choices) or 'none'}", field)
    return match
