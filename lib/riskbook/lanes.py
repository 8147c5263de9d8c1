"""Sixteen numbers at once, in the processor's vector registers.

Inside compiled code a `Vector` holds one number for each lane, and has the four arithmetic
operators. `each` runs any function of plain numbers on every lane. LLVM turns both into whatever
vector instructions the processor has. None of this can be called from Python.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError

from riskbook.compiling import formula

LANES = 16

# Neither numba's types nor llvmlite's values are annotated, and an intrinsic is defined with other
# arguments than it is called with.
type Vector = Any
type _Code = Any
intrinsic: Callable[[Callable[..., object]], Callable[..., Vector]] = numba.extending.intrinsic


class _VectorType(types.Type):
    def __init__(self, dtype: _Code) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@numba.extending.register_model(_VectorType)
class _VectorModel(numba.extending.models.PrimitiveModel):
    def __init__(self, manager: _Code, kind: _Code) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


_DOUBLES = _VectorType(types.float64)


def _as_vector(context: _Code, builder: _Code, kind: _Code, value: _Code) -> _Code:
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(context.get_constant_null(_DOUBLES), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _address(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
    (kind, index_kind), (array, index) = signature.args[:2], values[:2]
    index = context.cast(builder, index, index_kind, types.UniTuple(types.intp, kind.ndim - 1))
    place = [*cgutils.unpack_tuple(builder, index), cgutils.intp_t(0)]
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, array, place)
    return builder.bitcast(first, context.get_value_type(_VectorType(kind.dtype)).as_pointer())


@intrinsic
def _load(_: _Code, array: _Code, index: _Code) -> _Code:
    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _VectorType(array.dtype)(array, index), generate


@intrinsic
def _store(_: _Code, array: _Code, index: _Code, value: _Code) -> _Code:
    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> None:
        vector = _as_vector(context, builder, value, values[2])
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return types.void(array, index, value), generate


@formula
def get(array: object, *index: int) -> Vector:
    """`array[*index, :]`, of a contiguous array whose last axis runs over lanes."""
    return _load(array, index)


@formula
def put(array: object, value: Vector, *index: int) -> None:
    """`array[*index, :] = value`, which may also be one number."""
    _store(array, index, value)


@intrinsic
def rows(typing: _Code, array: _Code, length: _Code) -> _Code:
    """The first rows of a two-dimensional array: one for each item of the tuple `length`."""

    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
        data = context.make_array(array)(context, builder, values[0]).data
        first = builder.bitcast(data, context.get_value_type(_DOUBLES).as_pointer())
        places = [builder.gep(first, [cgutils.intp_t(row)]) for row in range(len(length))]
        vectors = [builder.load(place, align=4) for place in places]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.Tuple([_DOUBLES] * len(length))(array, length), generate


def _define(instruction: str, *operators: Callable[..., object]) -> None:
    @intrinsic
    def apply(_: _Code, left: _Code, right: _Code) -> _Code:
        def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
            pair = zip(signature.args, values, strict=True)
            vectors = [_as_vector(context, builder, *operand) for operand in pair]
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return _DOUBLES(left, right), generate

    def for_vectors(left: _Code, right: _Code) -> _Code:
        return (lambda left, right: apply(left, right)) if _DOUBLES in (left, right) else None

    for one in operators:
        numba.extending.overload(one, jit_options={"forceinline": True}, strict=False)(for_vectors)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)


def _is_tuple(kind: _Code) -> bool:
    return isinstance(kind, types.BaseAnonymousTuple)


def _for_parts(function: Callable[..., _Code], builder: _Code, kind: _Code, value: _Code) -> list:
    return list(map(function, kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True))


def _retyped(kind: _Code, leaf: Callable[[_Code], _Code]) -> _Code:
    """The type with `leaf` applied to everything in its tuples, at any depth."""
    if _is_tuple(kind):
        return types.Tuple([_retyped(part, leaf) for part in kind])
    return leaf(kind)


def _lifted(kind: _Code) -> _Code:
    if not isinstance(kind, types.Float | types.Integer | types.Boolean):
        raise TypingError(f"A rule gave {kind}, where a number belongs.")
    return _VectorType(kind) if kind == types.float32 else _DOUBLES


@intrinsic
def _like(_: _Code, array: _Code, vectors: _Code) -> _Code:
    wanted = _VectorType(array.dtype)

    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
        def convert(kind: _Code, value: _Code) -> _Code:
            if isinstance(kind, _VectorType):
                return builder.fptrunc(value, context.get_value_type(wanted))
            parts = _for_parts(convert, builder, kind, value)
            return context.make_tuple(builder, _retyped(kind, lambda _: wanted), parts)

        return convert(vectors, values[1])

    return _retyped(vectors, lambda _: wanted)(array, vectors), generate


@formula
def like(array: object, vectors: Vector) -> Vector:
    """A vector, or a tuple of them, in the precision of an array."""
    # An intrinsic pickles differently in each process, so a closure that named one is never reused.
    return _like(array, vectors)


@intrinsic
def floats(_: _Code, value: _Code) -> _Code:
    """A number, or a tuple of them, as one lane of `each` would hold it."""
    wanted = _retyped(value, lambda kind: _lifted(kind).dtype)

    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
        return context.cast(builder, values[0], value, wanted)

    return wanted(value), generate


@formula
def _call(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    return function(*arguments)


@intrinsic
def _each(typing: _Code, function: _Code, arguments: _Code) -> _Code:
    plain = _retyped(arguments, lambda k: k.dtype if isinstance(k, _VectorType) else k)
    caller = typing.resolve_value_type(_call)
    call = typing.resolve_function_type(caller, (function, plain), {})
    result = _retyped(call.return_type, _lifted)

    def generate(context: _Code, builder: _Code, signature: _Code, values: _Code) -> _Code:
        def lane_of(slot: _Code, lane: _Code) -> _Code:
            numbers = builder.bitcast(slot, slot.allocated_type.element.as_pointer())
            return builder.gep(numbers, [lane], inbounds=True)

        # Vectors wait in memory while a loop visits their lanes. LLVM then removes both.
        def spill(kind: _Code, value: _Code) -> Callable[[_Code], _Code]:
            if _is_tuple(kind):
                parts = _for_parts(spill, builder, kind, value)
                return lambda lane: cgutils.make_anonymous_struct(builder, [p(lane) for p in parts])
            if isinstance(kind, _VectorType):
                slot = cgutils.alloca_once_value(builder, value)
                return lambda lane: builder.load(lane_of(slot, lane))
            return lambda lane: value

        def retuple(kind: _Code, value: _Code) -> _Code:
            if not _is_tuple(kind):
                return value
            return context.make_tuple(builder, kind, _for_parts(retuple, builder, kind, value))

        def collect(kind: _Code, value: _Code, lane: _Code) -> Callable[[], _Code]:
            lifted = _retyped(kind, _lifted)
            if _is_tuple(kind):
                parts = _for_parts(partial(collect, lane=lane), builder, kind, value)
                return lambda: context.make_tuple(builder, lifted, [part() for part in parts])
            with builder.goto_entry_block():
                slot = builder.alloca(context.get_value_type(lifted))
            builder.store(context.cast(builder, value, kind, lifted.dtype), lane_of(slot, lane))
            return lambda: builder.load(slot)

        read = spill(arguments, values[1])
        with cgutils.for_range(builder, cgutils.intp_t(LANES)) as loop:
            given = values[0], retuple(plain, read(loop.index))
            value = context.get_function(caller, call)(builder, given)
            gather, last = collect(call.return_type, value, loop.index), builder.block
        last.terminator.set_metadata("llvm.loop", _as_one_vector(builder.module))
        return gather()

    return result(function, arguments), generate


def _as_one_vector(module: _Code) -> _Code:
    """Left alone, LLVM would unroll so short a loop into scalar steps."""
    width = module.add_metadata(["llvm.loop.vectorize.width", cgutils.int32_t(LANES)])
    whole = module.add_metadata(["llvm.loop.unroll.disable"])
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = hints, width, whole  # a loop's hints begin with themselves
    return hints


@formula
def each(function: Callable[..., object], *arguments: object) -> Vector:
    """`function` on every lane. Vectors may come and go in tuples; other arguments are shared."""
    return _each(function, arguments)


@formula
def _itself(value: float) -> float:
    return value


@formula
def same(value: float) -> Vector:
    """That number in every lane."""
    return _each(_itself, (value,))


@formula
def _either(condition: float, this: float, that: float) -> float:
    return this if condition else that


@formula
def where(condition: Vector, this: Vector, that: Vector) -> Vector:
    return _each(_either, (condition, this, that))
