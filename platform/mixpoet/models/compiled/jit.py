"""How kernels are compiled, kept between runs, and spread over torch's threads."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch  # noqa: F401  It loads the OpenMP runtime that `in_parallel` calls.
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, config
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

BYTE, INT, LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)
Kernel = Callable[..., Any]
Floats = NDArray[np.float32]
Words = NDArray[np.int32]
Indices = NDArray[np.int64]

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def compiles_for(feature: str) -> bool:
    """Whether kernels may use an instruction set, by LLVM's name for it. Numba's settings can hide the CPU's own."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return not config.DISABLE_JIT and f"+{feature}" in features.split(",")


def part(function: Kernel) -> Kernel:
    """A function that only kernels call."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def kernel(function: Kernel) -> Kernel:
    """A function that Python calls. It is compiled on its first call, and kept on disk if any cache is writable."""
    # Numba's cache watches the function's own file alone, and would miss a change in one that it calls.
    function.__qualname__ += f"_{hashlib.sha256(_SOURCES).hexdigest()[:8]}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def instruction(function: Kernel) -> Kernel:
    """A part that is written in LLVM's own terms. It gets types, and returns a signature and an emitter."""
    return intrinsic(function)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of a C function or an LLVM intrinsic."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@instruction
def in_parallel(typing: Any, worker: Any, count: Any, arguments: Any) -> Any:
    """Share `range(count)` between the threads: each calls `worker(first, last, *arguments)`.

    Numba's own `prange` starts a second OpenMP runtime, whose threads would spin against torch's.
    """
    own = typing.resolve_function_type(worker, (types.int64, types.int64, *arguments), {})

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        # The caller keeps the arrays alive. Without an owner, the threads do not contend for its reference count.
        borrowed = [
            builder.insert_value(value, ir.Constant(value.type.elements[0], None), 0)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[2]), strict=True)
        ]
        shared = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [values[1], *borrowed]))
        name = builder.module.get_unique_name("share")
        share = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [shared.type]), name)
        share.linkage = "internal"
        inner = ir.IRBuilder(share.append_basic_block())
        total, *given = cgutils.unpack_tuple(inner, inner.load(share.args[0]), 1 + len(borrowed))
        me, team = (inner.zext(call(inner, f"omp_get_{what}", INT), LONG) for what in ("thread_num", "num_threads"))
        bounds = [inner.udiv(inner.mul(total, index), team) for index in (me, inner.add(me, LONG(1)))]
        compiled = worker.dispatcher.overloads[own.args]
        context.add_linking_libs([compiled.library])
        context.call_internal_no_propagate(inner, compiled.fndesc, own, [*bounds, *given])
        inner.ret_void()
        threads = builder.zext(builder.icmp_signed("<=", values[1], LONG(1)), INT)  # 0: as many as torch is set to
        pointers = (builder.bitcast(value, BYTE.as_pointer()) for value in (share, shared))
        call(builder, "GOMP_parallel", ir.VoidType(), *pointers, threads, INT(0))

    return types.void(worker, types.int64, arguments), emit
