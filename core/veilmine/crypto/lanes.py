"""Four 64-bit words in one vector register, for compiled loops.

An array of lanes has the shape (lines, 4). The functions here say in NumPy what `_teach_numba` makes them do
in machine code, where the operators too work on all four words at once.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from veilmine.arrays import Words
from veilmine.compiled import extension

LANES = 4


def empty_lanes(*shape: int) -> Words:
    """Aligned, since a vector that straddles two cache lines takes twice as long to load."""
    size = math.prod(shape) * LANES
    spare = np.empty(size + LANES, dtype=np.uint64)
    return spare[-spare.ctypes.data // 8 % LANES :][:size].reshape(*shape, LANES)


def load(lines: Words, at: int) -> Any:
    return lines[at].copy()


def store(lines: Words, at: int, value: Words) -> None:
    lines[at] = value


def spread(word: int) -> Any:
    return np.full(LANES, word, dtype=np.uint64)


def times(one: Words, other: Words) -> Any:
    """The product of the low halves, which is what processors offer for vectors."""
    return (one & 0xFFFFFFFF) * (other & 0xFFFFFFFF)


@extension
def _teach_numba() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core.typing.templates import ConcreteTemplate, infer_global
    from numba.extending import lower_builtin, models, register_model

    vector, lanes = ir.VectorType(ir.IntType(64), LANES), type("Lanes", (types.Type,), {})("lanes")
    register_model(type(lanes))(lambda manager, kind: models.PrimitiveModel(manager, kind, vector))
    array, low_half = types.Array(types.uint64, 2, "C"), vector([0xFFFFFFFF] * LANES)

    def define(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, _: Any, given: Any) -> Any:
            if signature.args[0] == array:
                start = context.make_array(array)(context, builder, given[0]).data
                line = builder.gep(start, [builder.mul(given[1], given[1].type(LANES))])
                given = builder.bitcast(line, vector.as_pointer()), *given[2:]
            return emit(builder, *given)

        infer_global(function)(type("Typing", (ConcreteTemplate,), {"key": function, "cases": [signature]}))
        lower_builtin(function, *signature.args)(lower)

    def spreading(builder: Any, word: Any) -> Any:
        first = builder.insert_element(vector(None), word, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    def storing(builder: Any, line: Any, value: Any) -> Any:
        builder.store(value, line, align=8)
        return value

    define(load, lanes(array, types.intp), lambda builder, line: builder.load(line, align=8))
    define(store, lanes(array, types.intp, lanes), storing)
    define(spread, lanes(types.int64), spreading)
    define(times, lanes(lanes, lanes), lambda b, x, y: b.mul(b.and_(x, low_half), b.and_(y, low_half)))
    instructions = {
        "add": "add",
        "sub": "sub",
        "and_": "and_",
        "or_": "or_",
        "lshift": "shl",
        "rshift": "lshr",
    }
    for name, instruction in instructions.items():
        define(getattr(operator, name), lanes(lanes, lanes), getattr(ir.IRBuilder, instruction))
