"""How every kernel is compiled, and the two machine instructions that numba does not offer."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Where no folder can be written, as in a read-only container, each process compiles for itself.
    if _has_place_for_cache():
        with suppress(RuntimeError):
            compiled.enable_caching()
    return compiled


def _has_place_for_cache() -> bool:
    """For a user without a home, numba's last resort is a folder named ~ in the working folder."""
    has_home = os.path.expanduser("~") != "~" or "XDG_CACHE_HOME" in os.environ
    return has_home or "NUMBA_CACHE_DIR" in os.environ or os.access(os.path.dirname(__file__), os.W_OK)


def kernel(function: Function) -> Function:
    """Cached on disk, and free of the GIL. Threads come from `riskrules.parallel`."""
    return _compiled(function)


def hot(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return _compiled(function, _nrt=False)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


@intrinsic
def add_four(typing_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target.flat[at:at+4] += source.flat[start:start+4], as one vector addition of int64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.IntType(64), 4).as_pointer()
        into, out_of = (
            builder.bitcast(_address(context, builder, signature.args[i], args[i], args[i + 1]), vector) for i in (0, 2)
        )
        builder.store(builder.add(builder.load(into, align=8), builder.load(out_of, align=8)), into, align=8)

    return types.void(target, types.intp, source, types.intp), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    """Start loading array.flat[at], since a node's rows lie scattered in memory."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        address = builder.bitcast(_address(context, builder, signature.args[0], *args), pointer)
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), generate
