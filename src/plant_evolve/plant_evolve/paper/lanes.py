"""A Numba type of sixteen 32-bit floats that acts like one, so an episode runs in each lane.

It is a plain LLVM vector, which LLVM splits to suit the processor: one AVX-512 register, two
AVX or four NEON. Nothing is fused or reordered, so every processor gives the same bits.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from plant_model.paper.tip_tables import Singles

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

WIDTH = 16
INT = ir.IntType(32)
INTS, FLOATS = ir.VectorType(INT, WIDTH), ir.VectorType(ir.FloatType(), WIDTH)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, element: Any) -> None:
        self.ir = ir.VectorType(element, WIDTH)
        super().__init__(name)

    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.safe if self == LANES and isinstance(other, types.Number) else None


LANES, MASK = Vector("Lanes", ir.FloatType()), Vector("Mask", ir.IntType(1))
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.ir))


def aligned_rows(*shape: int) -> Singles:
    """Return zeroed rows of sixteen floats, placed in memory as `rows` needs them."""
    size = math.prod(shape) * WIDTH
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -spare.ctypes.data % (4 * WIDTH) // 4
    return spare[skip : skip + size].reshape(*shape, WIDTH)


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT, len(order)), order))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, INT(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, unit: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [index])


def _from_number(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    return _spread(builder, context.cast(builder, value, kind, types.float32))


def _define(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Give a Python operator or built-in a meaning wherever one of its operands is a vector."""

    def binary(a: Any, b: Any) -> Any:
        return signature if signature.args[0] in (a, b) else None

    def unary(a: Any) -> Any:
        return signature if signature.args[0] == a else None

    type_callable(function)(lambda _: unary if len(signature.args) == 1 else binary)
    lower_builtin(function, *signature.args)(lambda _, builder, __, args: emit(builder, *args))


def _compare(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choose(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _absolute(builder: Any, a: Any) -> Any:
    return builder.bitcast(builder.and_(builder.bitcast(a, INTS), INTS(2**31 - 1)), FLOATS)


for _function, _emit in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    min: _choose("<"),
    max: _choose(">"),
}.items():
    _define(_function, LANES(LANES, LANES), _emit)
for _function, _symbol in {operator.gt: ">", operator.ge: ">=", operator.le: "<="}.items():
    _define(_function, MASK(LANES, LANES), _compare(_symbol))
lower_cast(types.Number, Vector)(_from_number)
_define(abs, LANES(LANES), _absolute)
_define(operator.and_, MASK(MASK, MASK), ir.IRBuilder.and_)
_define(operator.or_, MASK(MASK, MASK), ir.IRBuilder.or_)


@intrinsic
def rows(_: Any, array: Any, first: Any) -> Any:
    """View `aligned_rows` from one row on, so that an index reads or writes sixteen lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _address(context, builder, array, args[0], args[1], FLOATS)

    return types.CPointer(LANES)(array, types.intp), emit


@intrinsic
def load(_: Any, array: Any, first: Any) -> Any:
    """Read sixteen floats that follow each other anywhere in an array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], ir.FloatType())
        return builder.load(builder.bitcast(address, FLOATS.as_pointer()), align=4)

    return LANES(array, types.intp), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a mask as a number, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(MASK), emit


@intrinsic
def locate(_: Any, table: Any, second: Any, row: Any, column: Any) -> Any:
    """Return, for `look_up`, each lane's place in a table of shape (2, rows, columns, 4)."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        shape = context.make_array(table)(context, builder, args[0]).shape
        place = builder.zext(args[1], INTS)
        for axis, position in enumerate(args[2:], 1):
            size = _spread(builder, builder.trunc(builder.extract_value(shape, axis), INT))
            index, last = builder.fptosi(position, INTS), builder.sub(size, INTS(1))
            index = builder.select(builder.icmp_unsigned("<", index, last), index, last)
            place = builder.add(builder.mul(place, size), index)
        return builder.bitcast(builder.shl(place, INTS(2)), FLOATS)

    return LANES(table, MASK, LANES, LANES), emit


@intrinsic
def look_up(_: Any, table: Any, state: Any, row: Any) -> Any:
    """Return the four numbers at the places that `locate` left in a row.

    Sixteen short loads and a transpose are several times faster than four gathers.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = builder.bitcast(builder.gep(args[1], [args[2]]), INT.as_pointer())
        four = ir.VectorType(ir.FloatType(), 4).as_pointer()

        def cells(lanes: range) -> Any:
            if len(lanes) > 1:
                halves = cells(lanes[: len(lanes) // 2]), cells(lanes[len(lanes) // 2 :])
                return _shuffle(builder, *halves, list(range(4 * len(lanes))))
            place = builder.load(builder.gep(places, [INT(lanes[0])]))
            index = builder.zext(place, ir.IntType(64))
            address = _address(context, builder, table, args[0], index, ir.FloatType())
            return builder.load(builder.bitcast(address, four), align=4)

        def weave(a: Any, b: Any, *order: int) -> Any:
            return _shuffle(builder, a, b, [i + j for i in range(0, WIDTH, 4) for j in order])

        a, b, c, d = (cells(range(lane, WIDTH, 4)) for lane in range(4))
        columns = []
        for i in (0, 2):
            order = i, WIDTH + i, i + 1, WIDTH + i + 1
            upper, lower = weave(a, b, *order), weave(c, d, *order)
            columns += [weave(upper, lower, j, j + 1, WIDTH + j, WIDTH + j + 1) for j in (0, 2)]
        return context.make_tuple(builder, types.UniTuple(LANES, 4), columns)

    return types.UniTuple(LANES, 4)(table, state, types.intp), emit
