"""A numba type for eight floats side by side, with `+`, `*` and `/`.

LLVM turns it into whatever vector instructions the processor has. numba does not vectorize
loops as short as a state count by itself, and these are the loops that the kernels live in.
Offsets count floats from the start of a C-contiguous array, whatever its shape.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, LANES)


def padded(count: int) -> int:
    """The next multiple of the number of lanes."""
    return -(-count // LANES) * LANES


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _instruction(result: Any, emit: Callable[..., Any], arity: int) -> Callable[..., Any]:
    """A function for kernels that stands for the code which `emit(builder, *values)` writes."""

    def typed(*arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(type_)(context, builder, value).data
                if isinstance(type_, types.Array)
                else value
                for type_, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *operands)

        return result(*map(types.unliteral, arguments)), generate

    # numba reads an intrinsic's arity from its signature.
    by_arity: list[Callable[..., Any]] = [
        lambda _, a: typed(a),
        lambda _, a, b: typed(a, b),
        lambda _, a, b, c: typed(a, b, c),
        lambda _, a, b, c, d: typed(a, b, c, d),
    ]
    function: Callable[..., Any] = intrinsic(by_arity[arity - 1])
    return function


def _address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address(builder, data, offset), align=8)


def _store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, data, offset), align=8)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _spread(builder: Any, data: Any, offset: Any) -> Any:
    return _splat(builder, builder.load(builder.gep(data, [offset])))


def _repeated(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    result = cgutils.alloca_once(builder, _VECTOR)
    done = builder.append_basic_block()
    cases = {width: builder.append_basic_block() for width in (1, 2, 4, LANES)}
    switch = builder.switch(count, cases[LANES])
    for width, block in cases.items():
        switch.add_case(width, block)
        builder.position_at_end(block)
        address = builder.bitcast(
            builder.gep(data, [offset]), ir.VectorType(_DOUBLE, width).as_pointer()
        )
        part = builder.load(address, align=8)
        pattern = ir.VectorType(ir.IntType(32), LANES)([lane % width for lane in range(LANES)])
        builder.store(builder.shuffle_vector(part, part, pattern), result)
        builder.branch(done)
    builder.position_at_end(done)
    return builder.load(result)


def _if_above(builder: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), yes, no)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=("reassoc", "nnan"))


#: `load(array, offset)` and `store(array, offset, lanes)` move eight consecutive floats.
load = _instruction(_LANES, _load, 2)
store = _instruction(types.void, _store, 3)
#: `repeated(array, offset, count)` fills the lanes with 1, 2 or 4 floats; else it is `load`.
repeated = _instruction(_LANES, _repeated, 3)
#: `splat(value)` and `spread(array, offset)` put one float in every lane.
splat = _instruction(_LANES, _splat, 1)
spread = _instruction(_LANES, _spread, 2)
#: `if_above(a, b, yes, no)` and `maximum(a, b)` work lane by lane.
if_above = _instruction(_LANES, _if_above, 4)
maximum = _instruction(_LANES, lambda b, x, y: _if_above(b, x, y, x, y), 2)
#: `least(a)` and `total(a)` give one float.
least = _instruction(types.float64, lambda b, x: _call(b, "llvm.vector.reduce.fmin", _DOUBLE, x), 1)
total = _instruction(
    types.float64, lambda b, x: _call(b, "llvm.vector.reduce.fadd", _DOUBLE, _DOUBLE(-0.0), x), 1
)


def _define(operators: list[Callable[..., Any]], opcode: str) -> None:
    apply = _instruction(_LANES, lambda b, x, y: getattr(b, opcode)(x, y, flags=("contract",)), 2)
    for each in operators:
        overload(each, jit_options={"forceinline": True}, strict=False)(
            lambda x, y: (lambda x, y: apply(x, y)) if x == y == _LANES else None
        )


_define([operator.add, operator.iadd], "fadd")
_define([operator.mul, operator.imul], "fmul")
_define([operator.truediv], "fdiv")
