"""How every kernel is compiled, and the two machine instructions that numba does not offer.

Numba renews a kernel's cache only when the kernel's own file changes. After editing a function that kernels in
other files call, delete the `__pycache__` folders.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, register_jitable

from riskrules.core import tallies

Function = TypeVar("Function", bound=Callable[..., object])

# What an intrinsic returns: its signature, and the function that writes its LLVM instructions.
_Intrinsic = tuple[Signature, Callable[..., None]]


class _CompilerWatch(event.Listener):
    """Compiling makes the first run after an installation slow, so the progress says so."""

    def on_start(self, started: event.Event) -> None:
        tallies.COMPILING.append(started)

    def on_end(self, ended: event.Event) -> None:
        tallies.COMPILING.pop()
        tallies.COMPILED.done += 1


event.register("numba:compile", _CompilerWatch())


def kernel(function: Function) -> Function:
    """Cached on disk, and free of the GIL. Threads come from `riskrules.core.parallel`."""
    return _compiled(function)


def hot(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return _compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A step of a kernel, which allocates nothing. It is compiled into its callers, so a call costs no time."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


def _compiled(function: Function, **options: bool) -> Function:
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


@intrinsic
def add_four(
    typing_context: Context, target: types.Array, at: types.Integer, source: types.Array, start: types.Integer
) -> _Intrinsic:
    """target.flat[at:at+4] += source.flat[start:start+4], as one vector addition of int64."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]) -> None:
        target_type, _, source_type, _ = signature.args
        target_array, target_offset, source_array, source_offset = args
        target_data = context.make_array(target_type)(context, builder, target_array).data
        source_data = context.make_array(source_type)(context, builder, source_array).data
        vector_pointer = ir.VectorType(ir.IntType(64), 4).as_pointer()
        into = builder.bitcast(builder.gep(target_data, [target_offset]), vector_pointer)
        out_of = builder.bitcast(builder.gep(source_data, [source_offset]), vector_pointer)
        total = builder.add(builder.load(into, align=8), builder.load(out_of, align=8))
        builder.store(total, into, align=8)

    return types.void(target, types.intp, source, types.intp), generate


@intrinsic
def prefetch(typing_context: Context, array: types.Array, at: types.Integer) -> _Intrinsic:
    """Start loading array.flat[at] into the cache. An index beyond the array does no harm."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]) -> None:
        values, offset = args
        data = context.make_array(signature.args[0])(context, builder, values).data
        byte_pointer = ir.IntType(8).as_pointer()
        int32 = ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [offset]), byte_pointer)
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading = int32(0)
        into_all_caches = int32(3)
        as_data = int32(1)
        builder.call(function, [address, for_reading, into_all_caches, as_data])

    return types.void(array, types.intp), generate
