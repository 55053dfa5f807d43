"""Vectors of sixteen floats or words as values of Numba's, so that no kernel relies on LLVM to vectorise its loops."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from mixpoet.models.compiled.jit import BYTE, INT, call, compiles_for, instruction, part

WIDTH = 16
_SHORT = ir.IntType(16)
IS_WIDE = compiles_for("avx512vnni")
_HAS_VNNI = IS_WIDE or compiles_for("avxvnni")


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, own: Any) -> None:
        super().__init__(f"Vector({element})")
        self.element, self.own = element, ir.VectorType(own, WIDTH)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.own))
_FLOATS, _WORDS = Vector(types.float32, ir.FloatType()), Vector(types.int32, INT)


def _vector_of(element: Any) -> Vector:
    return _FLOATS if isinstance(element, types.Float) else _WORDS


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, Vector):
        return value
    vector = _vector_of(kind)
    first = builder.insert_element(vector.own(None), context.cast(builder, value, kind, vector.element), INT(0))
    return builder.shuffle_vector(first, first, _WORDS.own(None))


def _emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit` gets a builder and vectors: a number stands for a vector that is full of it."""
    return lambda context, builder, signature, values: emit(
        builder, *(_as_vector(context, builder, *own) for own in zip(values, signature.args, strict=True))
    )


def _define(result: Any, emit: Callable[..., Any]) -> Any:
    def declared(*_: Any) -> Any: ...

    type_callable(declared)(lambda _: lambda a, b=None, c=None, d=None: result)
    lower_builtin(declared, types.VarArg(types.Any))(_emitter(emit))
    return declared


def _define_operator(symbol: Any, method: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _FLOATS if _FLOATS in (a, b) else None)
    for kinds in ((Vector, Vector), (Vector, types.Float), (types.Float, Vector)):
        lower_builtin(symbol, *kinds)(_emitter(lambda builder, *both: getattr(builder, method)(*both)))


for _name, _method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _method)


def _place(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(start, _vector_of(kind.dtype).own.as_pointer())


def _is_plain(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.float32, types.int32)


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """`index` counts through the whole array, whatever its shape."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_place(context, builder, array, *values), align=4)

    return (_vector_of(array.dtype)(array, types.int64), emit) if _is_plain(array) else None


@instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _place(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.int64, vector), emit) if _is_plain(array) else None


def _halves(builder: Any, vector: Any) -> list[Any]:
    size = vector.type.count // 2
    picks = (ir.VectorType(INT, size)(list(range(start, start + size))) for start in (0, size))
    return [builder.shuffle_vector(vector, vector, own) for own in picks]


def _fold(builder: Any, vector: Any, join: Callable[[Any, Any, Any], Any]) -> Any:
    while vector.type.count > 1:
        vector = join(builder, *_halves(builder, vector))
    return builder.extract_element(vector, INT(0))


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _cast(builder: Any, words: Any, element: Any) -> Any:
    return builder.bitcast(words, ir.VectorType(element, 32 * WIDTH // element.width))


def _by_halves(builder: Any, name: str, result: Any, *vectors: Any) -> Any:
    """An instruction that is half as wide as a vector, applied to both halves."""
    kind, halves = ir.VectorType(result, 256 // result.width), zip(*(_halves(builder, x) for x in vectors), strict=True)
    low, high = (call(builder, f"llvm.x86.{name}", kind, *own) for own in halves)
    return builder.shuffle_vector(low, high, ir.VectorType(INT, 2 * kind.count)(list(range(2 * kind.count))))


def _full(number: int) -> Any:
    return _WORDS.own([number] * WIDTH)


def _pack(builder: Any, *vectors: Any) -> Any:
    low_bytes = (builder.and_(builder.fptosi(vector, _WORDS.own), _full(255)) for vector in vectors)
    return reduce(builder.or_, (builder.shl(own, _full(8 * place)) for place, own in enumerate(low_bytes)))


def _add_products(builder: Any, lanes: Any, unsigned: Any, signed: Any) -> Any:
    factors = _cast(builder, unsigned, BYTE), _cast(builder, signed, BYTE)
    if IS_WIDE:
        return call(builder, "llvm.x86.avx512.vpdpbusd.512", _WORDS.own, lanes, *factors)
    if _HAS_VNNI:
        return _by_halves(builder, "avx512.vpdpbusd.256", INT, lanes, *factors)  # LLVM's name for AVX-VNNI's too
    pairs = _by_halves(builder, "avx2.pmadd.ub.sw", _SHORT, *factors)
    return builder.bitcast(builder.add(_cast(builder, lanes, _SHORT), pairs), _WORDS.own)


def _widen(builder: Any, lanes: Any) -> Any:
    if not _HAS_VNNI:
        ones = _cast(builder, _full(0x10001), _SHORT)
        lanes = _by_halves(builder, "avx2.pmadd.wd", INT, _cast(builder, lanes, _SHORT), ones)
    return builder.sitofp(lanes, _FLOATS.own)


def _power_of_two(builder: Any, whole: Any) -> Any:
    return builder.bitcast(
        builder.shl(builder.add(builder.fptosi(whole, _WORDS.own), _full(127)), _full(23)), whole.type
    )


def _llvm(name: str) -> Any:
    return _define(_FLOATS, lambda builder, *values: call(builder, f"llvm.{name}.v{WIDTH}f32", _FLOATS.own, *values))


floats, words = (_define(kind, lambda _, vector: vector) for kind in (_FLOATS, _WORDS))
absolute, rounded, multiply_add = _llvm("fabs"), _llvm("rint"), _llvm("fma")
greater = _define(_FLOATS, _greater)
peak = _define(types.float32, lambda builder, vector: _fold(builder, vector, _greater))
total = _define(types.float32, lambda builder, vector: _fold(builder, vector, ir.IRBuilder.fadd))
power_of_two = _define(_FLOATS, _power_of_two)
pack = _define(_WORDS, _pack)
"""Four vectors of small whole floats, as the four bytes of each word."""
add_products = _define(_WORDS, _add_products)
"""To each word's two 16-bit lanes, add two products each of an unsigned and a signed byte."""
widen = _define(_FLOATS, _widen)
"""The sum of each word's two lanes."""


@part
def lanes(low: int, high: int) -> int:
    """A word that `add_products` can go on from. VNNI keeps the sum of the two lanes in their place."""
    return low + high if _HAS_VNNI else (low & 0xFFFF) | high << 16


@part
def exp(x: Any) -> Any:
    """To three parts in a million, for x up to 88. Below -80 it gives exp(-80), which stays clear of slow denormals."""
    x = greater(x, -80.0)
    whole = rounded(x * 1.4426950408889634)
    r = multiply_add(whole, -0.6931471805599453, x)
    series = multiply_add(multiply_add(multiply_add(r, 1 / 120, 1 / 24), r, 1 / 6), r, 1 / 2)
    return multiply_add(multiply_add(series, r, 1.0), r, 1.0) * power_of_two(whole)


@part
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp(0.0 - greater(x, -80.0)))


@part
def tanh(x: Any) -> Any:
    return multiply_add(sigmoid(x + x), 2.0, -1.0)


@part
def copy(source: Any, start: int, target: Any, to: int, size: int) -> None:
    for offset in range(0, size, WIDTH):
        store(target, to + offset, load(source, start + offset))
