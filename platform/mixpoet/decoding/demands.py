"""A request's hard constraints."""

from dataclasses import dataclass

from mixpoet.prosody.forms import Form


@dataclass(frozen=True)
class Demands:
    """Normalised text. `fixed` has a character or FREE for each position."""

    form: Form
    fixed: str
    words: tuple[str, ...] = ()
    rhymes: tuple[str, ...] = ()
    """The classes that the caller accepts; all if empty."""
    avoid: tuple[str, ...] = ()
    field: str = "template"
    """The request's field to blame for `fixed`."""

    def place(self, position: int) -> str:
        line, column = divmod(position, self.form.length)
        return f"{self.fixed[position]} (line {line + 1}, character {column + 1})"
