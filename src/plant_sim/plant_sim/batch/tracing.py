"""Numbers that note each operation on them, as a line of LLVM's language.

A function that is called once on `Traced` values can then be compiled. So a kernel runs the very
lines that the node runs, small NumPy matrices included, and the zeros in those matrices cost
nothing. Besides operators, a traced function may use `plant_model.arithmetic`, and no more.
"""

import struct
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import binding as llvm

LANES = 16 if llvm.get_host_cpu_features().get("avx512f") else 8
"""How many plants run together."""
VECTOR, MASK = f"<{LANES} x float>", f"<{LANES} x i1>"


class Traced:
    """A number in every lane. Comparisons give 1 or 0, as Python's do in arithmetic."""

    def __init__(self, lines: dict[str, str], text: str) -> None:
        self._lines = lines
        self._mask: str | None = None
        """Set if it is the result of a comparison."""
        self.name = lines.setdefault(text, f"%v{len(lines)}")

    def _apply(self, operation: str, a: Any, b: Any) -> Any:
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            return NotImplemented
        return Traced(self._lines, f"{operation} {VECTOR} {name_of(a)}, {name_of(b)}")

    def call(self, function: str) -> "Traced":
        return Traced(self._lines, f"call {VECTOR} @llvm.{function}({VECTOR} {self.name})")

    def _compare(self, test: str, other: Any) -> "Traced":
        mask = self._apply(f"fcmp {test}", self, other).name
        truth = self._select(mask, 1.0, 0.0)
        truth._mask = mask
        return truth

    def _select(self, mask: str, if_true: Any, if_false: Any) -> "Traced":
        choices = f"{VECTOR} {name_of(if_true)}, {VECTOR} {name_of(if_false)}"
        return Traced(self._lines, f"select {MASK} {mask}, {choices}")

    def choose(self, if_true: Any, if_false: Any) -> "Traced":
        mask = self._mask or self._apply("fcmp one", self, 0.0).name
        return self._select(mask, if_true, if_false)

    def clip(self, low: float, high: float) -> "Traced":
        raised = (self > low).choose(self, low)
        return (raised < high).choose(raised, high)

    def __add__(self, other: Any) -> Any:
        return self if _is(other, 0) else self._apply("fadd contract", self, other)

    def __mul__(self, other: Any) -> Any:
        if _is(other, 0):
            return 0.0
        return self if _is(other, 1) else self._apply("fmul contract", self, other)

    def __sub__(self, other: Any) -> Any:
        return self if _is(other, 0) else self._apply("fsub contract", self, other)

    def __rsub__(self, other: Any) -> Any:
        return self._apply("fsub contract nsz", other, self)

    def __truediv__(self, other: Any) -> Any:
        return self._apply("fdiv", self, other) if isinstance(other, Traced) else self * (1 / other)

    def __rtruediv__(self, other: Any) -> Any:
        return self._apply("fdiv", other, self)

    def __pow__(self, power: float) -> Any:
        if _is(power, 2):
            return self * self
        if _is(power, 0.5):
            return self.call("sqrt")
        return Traced(
            self._lines, f"call {VECTOR} @llvm.pow({VECTOR} {self.name}, {VECTOR} {name_of(power)})"
        )

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> "Traced":
        return self.call("fabs")

    def __gt__(self, other: Any) -> "Traced":
        return self._compare("ogt", other)

    def __ge__(self, other: Any) -> "Traced":
        return self._compare("oge", other)

    def __lt__(self, other: Any) -> "Traced":
        return self._compare("olt", other)

    def __le__(self, other: Any) -> "Traced":
        return self._compare("ole", other)

    def __eq__(self, other: Any) -> Any:
        return self._compare("oeq", other)

    def __ne__(self, other: Any) -> Any:
        return self._compare("one", other)

    def __bool__(self) -> bool:
        raise TypeError("a traced function cannot branch")

    __radd__ = __add__
    __rmul__ = __and__ = __mul__


def name_of(value: Any) -> str:
    return value.name if isinstance(value, Traced) else _constant(float(value))


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, (Traced, np.ndarray)) and bool(value == number)


@lru_cache(maxsize=4096)
def _constant(value: float) -> str:
    return f"splat (float 0x{struct.pack('>d', np.float32(value)).hex()})"
