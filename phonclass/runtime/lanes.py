"""A numba type for several floats side by side, with `+`, `*` and `/`.

LLVM turns it into whatever vector instructions the processor has. numba does not vectorize
loops as short as a state count by itself, and these are the loops that the kernels live in.
Offsets count floats from the start of a C-contiguous array, whatever its shape.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

#: How many doubles go side by side.
LANES = 8
#: And how many single floats: two registers' worth, so that a product has enough sums under way.
SINGLE_LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16


def padded(count: int, lanes: int = LANES) -> int:
    """The next multiple of the number of lanes."""
    return -(-count // lanes) * lanes


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that begin on a cache line, with a spare vector behind them for loads that overrun."""
    size = math.prod(shape)
    memory = np.zeros(size + 32, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


def _vector(element: Any) -> Any:
    return ir.VectorType(element, LANES if element == ir.DoubleType() else SINGLE_LANES)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, type_: LanesType) -> None:
        super().__init__(manager, type_, _vector(manager.lookup(type_.dtype).get_value_type()))


def _instruction(emit: Callable[..., Any], arity: int, result: Any = LanesType) -> Any:
    """A function for kernels that stands for the code which `emit(builder, *values)` writes.

    Its type is `result` of the kind of float that its first argument holds.
    """

    def typed(*arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(type_)(context, builder, value).data
                if isinstance(type_, types.Array)
                else value
                for type_, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *operands)

        plain = [types.unliteral(each) for each in arguments]
        return result(getattr(plain[0], "dtype", plain[0]))(*plain), generate

    # numba reads an intrinsic's arity from its signature.
    by_arity: list[Callable[..., Any]] = [
        lambda _, a: typed(a),
        lambda _, a, b: typed(a, b),
        lambda _, a, b, c: typed(a, b, c),
        lambda _, a, b, c, d: typed(a, b, c, d),
    ]
    return intrinsic(by_arity[arity - 1])


def _load_as(builder: Any, data: Any, offset: Any, type_: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [offset]), type_.as_pointer()), align=4)


def _load(builder: Any, data: Any, offset: Any) -> Any:
    return _load_as(builder, data, offset, _vector(data.type.pointee))


def _store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    address = builder.bitcast(builder.gep(data, [offset]), vector.type.as_pointer())
    builder.store(vector, address, align=4)


def _cycled(builder: Any, part: Any) -> Any:
    """A whole vector, from a shorter one over and over."""
    lanes = _vector(part.type.element).count
    pattern = [lane % part.type.count for lane in range(lanes)]
    return builder.shuffle_vector(part, part, ir.VectorType(ir.IntType(32), lanes)(pattern))


def _splat(builder: Any, value: Any) -> Any:
    return _cycled(builder, builder.bitcast(value, ir.VectorType(value.type, 1)))


def _spread(builder: Any, data: Any, offset: Any) -> Any:
    return _splat(builder, builder.load(builder.gep(data, [offset])))


def _repeated(builder: Any, data: Any, offset: Any, count: Any) -> Any:
    element = data.type.pointee
    result, done = cgutils.alloca_once(builder, _vector(element)), builder.append_basic_block()
    cases = {width: builder.append_basic_block() for width in (1, 2, 4, LANES)}
    switch = builder.switch(count, cases[LANES])
    for width, block in cases.items():
        switch.add_case(width, block)
        builder.position_at_end(block)
        part = _load_as(builder, data, offset, ir.VectorType(element, width))
        builder.store(_cycled(builder, part), result)
        builder.branch(done)
    builder.position_at_end(done)
    return builder.load(result)


def _gather(builder: Any, data: Any, offset: Any, indices: Any, first: Any) -> Any:
    vector = _vector(data.type.pointee)(None)
    for lane in range(vector.type.count):
        index = builder.load(builder.gep(indices, [builder.add(first, first.type(lane))]))
        value = builder.load(builder.gep(data, [builder.add(offset, index)]))
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _if_above(builder: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), yes, no)


def _reduce(builder: Any, how: str, vector: Any) -> Any:
    element = vector.type.element
    values = [element(-0.0), vector] if how == "fadd" else [vector]
    name = f"llvm.vector.reduce.{how}.v{vector.type.count}{element.intrinsic_name}"
    signature = ir.FunctionType(element, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, fastmath=("reassoc", "nnan"))


#: `load(array, offset)` and `store(array, offset, lanes)` move consecutive floats.
load = _instruction(_load, 2)
store = _instruction(_store, 3, lambda _: types.void)
#: `repeated(array, offset, count)` fills the lanes with 1, 2 or 4 doubles; else it is `load`.
repeated = _instruction(_repeated, 3)
#: `gather(array, offset, indices, first)` takes the floats at `offset + indices[first:]`.
gather = _instruction(_gather, 4)
#: `splat(value)` and `spread(array, offset)` put one float in every lane.
splat = _instruction(_splat, 1)
spread = _instruction(_spread, 2)
#: `if_above(a, b, yes, no)` and `maximum(a, b)` work lane by lane.
if_above = _instruction(_if_above, 4)
maximum = _instruction(lambda builder, x, y: _if_above(builder, x, y, x, y), 2)
#: `least(a)`, `greatest(a)` and `total(a)` give one float.
greatest = _instruction(lambda builder, x: _reduce(builder, "fmax", x), 1, lambda dtype: dtype)
least = _instruction(lambda builder, x: _reduce(builder, "fmin", x), 1, lambda dtype: dtype)
total = _instruction(lambda builder, x: _reduce(builder, "fadd", x), 1, lambda dtype: dtype)


def _define(operators: list[Callable[..., Any]], opcode: str) -> None:
    apply = _instruction(lambda b, x, y: getattr(b, opcode)(x, y, flags=("contract",)), 2)
    for each in operators:
        overload(each, jit_options={"forceinline": True}, strict=False)(
            lambda x, y: (lambda x, y: apply(x, y)) if isinstance(x, LanesType) and x == y else None
        )


_define([operator.add, operator.iadd], "fadd")
_define([operator.mul, operator.imul], "fmul")
_define([operator.truediv], "fdiv")
