"""Defines a SIMD vector: 32 single-precision numbers that Numba handles as one value.

Numba vectorises a loop only when it can prove that safe and worthwhile, and the kernel's short loops and
comparisons defeat it. These are LLVM's own vector operations, which it lowers to whatever the processor has.
Wherever lanes are expected, a plain number stands for that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 32
Singles = NDArray[np.float32]

# Numba's own hints lack the private options below, and mistake an intrinsic's first parameter.
_njit: Any = njit
_intrinsic: Any = intrinsic

# Compiles one step of the kernel. It allocates nothing, so it goes without reference counts.
step = _njit(
    _nrt=False, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)

# Likewise, for a function that Python calls.
entry = _njit(_nrt=False, error_model="numpy", nogil=True, cache=True, no_cfunc_wrapper=True)

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)


class Lanes(types.Type):
    """Numba's name for the vector type."""


_LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


def _operation(emit: Callable[..., Any], returns: Any = _LANES) -> Any:
    """Makes a function for compiled code from one that emits its instructions given vectors."""

    def function(*_: Any) -> Any:
        raise NotImplementedError("Lanes exist only in compiled code.")

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return returns

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
    return function


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_spread(context, builder, kind, value) for kind, value in pairs))

    return lower


def _llvm(builder: Any, name: str, returns: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    shape = ir.FunctionType(returns, [value.type for value in values])
    function = get_or_insert_function(builder.module, shape, f"llvm.{name}.v{values[-1].type.count}f32")
    return builder.call(function, values, fastmath=flags)


def _choose(comparison: str) -> Any:
    return _operation(lambda ir_, a, b, yes, no: ir_.select(ir_.fcmp_ordered(comparison, a, b), yes, no))


def _arithmetic(python: Any, instruction: str) -> None:
    type_callable(python)(lambda _: lambda a, b: _LANES if a == _LANES else None)
    lower_builtin(python, Lanes, types.Any)(_lowering(lambda ir_, a, b: getattr(ir_, instruction)(a, b)))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")

spread = _operation(lambda _, a: a)
magnitude = _operation(lambda ir_, a: _llvm(ir_, "fabs", _VECTOR, a))
multiply_add = _operation(lambda ir_, a, b, c: _llvm(ir_, "fmuladd", _VECTOR, a, b, c))
lesser = _operation(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))
greater = _operation(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))

# if_...(a, b, yes, no). Every comparison with NaN gives `no`.
if_equal, if_unequal, if_at_most = _choose("=="), _choose("!="), _choose("<=")

# These three give one number, and must not meet NaN.
least = _operation(lambda ir_, a: _llvm(ir_, "vector.reduce.fmin", _FLOAT, a, flags=("nnan",)), types.float32)
most = _operation(lambda ir_, a: _llvm(ir_, "vector.reduce.fmax", _FLOAT, a, flags=("nnan",)), types.float32)
total = _operation(
    lambda ir_, a: _llvm(ir_, "vector.reduce.fadd", _FLOAT, _FLOAT(-0.0), a, flags=("reassoc",)),
    types.float32,
)

# One bit for each lane in which a <= b.
bits_at_most = _operation(
    lambda ir_, a, b: ir_.zext(ir_.bitcast(ir_.fcmp_ordered("<=", a, b), ir.IntType(WIDTH)), ir.IntType(64)),
    types.int64,
)


def _kth_of_pairs(builder: Any, lanes: Any, k: Any) -> Any:
    half = WIDTH // 2

    def pick(vector: Any, chosen: Any) -> Any:
        return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, half)(list(chosen)))

    left, right = pick(lanes, range(half)), pick(lanes, range(half, WIDTH))
    minima = builder.select(builder.fcmp_ordered("<", left, right), left, right)
    ranks = ir.VectorType(_INT, half)(None)
    for lane in range(half):
        below = builder.fcmp_ordered("<=", pick(minima, [lane] * half), minima)
        ranks = builder.add(ranks, builder.zext(below, ranks.type))
    enough = builder.fcmp_ordered("<=", pick(k, range(half)), builder.sitofp(ranks, minima.type))
    candidates = builder.select(enough, minima, minima.type([float("inf")] * half))
    return _llvm(builder, "vector.reduce.fmin", _FLOAT, candidates, flags=("nnan",))


# kth_of_pairs(lanes, k): the k-th smallest, after each pair of lanes gives way to its lesser.
kth_of_pairs = _operation(_kth_of_pairs, types.float32)


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [row])


def _is_packed(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Loads one row of an array that is taken as rows of WIDTH numbers, whatever its shape."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_VECTOR)

    return (_LANES(array, types.int64), lower) if _is_packed(array) else None


@_intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.int64, _LANES), lower) if _is_packed(array) else None


@_intrinsic
def first_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, ir_, __, values: ir_.cttz(values[0], ir.IntType(1)(1))
