"""Controllable poetry.

>>> poet = mixpoet.load("zh")
>>> poet.write(keyword="春风", form="jueju7", seed=1).poems[0].lines
>>> mixpoet.check("白日依山尽，黄河入海流。欲穷千里目，更上一层楼。").ok
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mixpoet.errors import BadInput, MixpoetError

if TYPE_CHECKING:
    from mixpoet.checking import check
    from mixpoet.references import load
    from mixpoet.text.messages import Request

__all__ = ["BadInput", "MixpoetError", "Request", "check", "load"]
_HOMES = {"check": "checking", "load": "references", "Request": "text.messages"}


def __getattr__(name: str) -> Any:
    """Import on first use: torch alone takes over a second."""
    if name not in _HOMES:
        raise AttributeError(f"module 'mixpoet' has no attribute {name!r}")
    return getattr(import_module(f"mixpoet.{_HOMES[name]}"), name)
