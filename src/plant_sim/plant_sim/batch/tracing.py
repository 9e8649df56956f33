"""Compiling a step function to machine code that runs many plants at once.

The function is called once on `Traced` values, which note each operation. So the kernel runs the
very lines that the node runs, small NumPy matrices included, and the zeros in those matrices cost
nothing. It compiles in a fraction of a second with Numba's own back end, and needs no cache.
Besides operators, a traced function may use `plant_model.arithmetic`. Anything else raises.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from numpy.typing import NDArray

LANES = 32
WIDTH = LANES if llvm.get_host_cpu_features().get("avx512f") else LANES // 4
"""How many lanes run together. With only 16 registers, more would spill them to memory."""
VECTOR, MASK = f"<{WIDTH} x float>", f"<{WIDTH} x i1>"
FIELD = f"[{LANES} x float]"
FUNCTIONS = ("sqrt", "fabs", "exp", "sin", "cos")
Singles = NDArray[np.float32]

Step = Callable[[list[Any], list[Any]], tuple[Sequence[Any], Any]]
"""From the state and a row of inputs to the next state, and whether the lane wants to go on."""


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
        return Traced(self._lines, f"{operation} {VECTOR} {_name(a)}, {_name(b)}")

    def call(self, function: str) -> "Traced":
        return Traced(self._lines, f"call {VECTOR} @llvm.{function}({VECTOR} {self.name})")

    def _compare(self, test: str, other: Any) -> "Traced":
        mask = self._apply(f"fcmp {test}", self, other).name
        truth = self._select(mask, 1.0, 0.0)
        truth._mask = mask
        return truth

    def _select(self, mask: str, if_true: Any, if_false: Any) -> "Traced":
        choices = f"{VECTOR} {_name(if_true)}, {VECTOR} {_name(if_false)}"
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
        if isinstance(power, Traced) or power not in (0.5, 2):
            raise TypeError("a traced value has only a square and a square root")
        return self.call("sqrt") if power == 0.5 else self * self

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


class Kernel:
    def __init__(self, step: Step, fields: int, inputs: int) -> None:
        self._fields, self._inputs = fields, inputs
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=2, jit=True
        )
        module = llvm.parse_assembly(_program(step, fields, inputs))
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        self._run = signature(self._engine.get_function_address("run"))

    def run(self, state: Singles, inputs: Singles) -> None:
        """Step a state of (fields, LANES) in place through inputs of (steps, inputs, LANES).

        It ends early when no lane wants to go on, and lets other threads run meanwhile.
        """
        shapes = state.shape, inputs.shape[1:]
        plain = all(a.dtype == np.float32 and a.flags.c_contiguous for a in (state, inputs))
        if shapes != ((self._fields, LANES), (self._inputs, LANES)) or not plain:
            raise ValueError("the arrays do not fit the kernel")
        if len(inputs):
            for offset in range(0, LANES * state.itemsize, WIDTH * state.itemsize):
                self._run(state.ctypes.data + offset, inputs.ctypes.data + offset, len(inputs))


def _program(step: Step, fields: int, inputs: int) -> str:
    lines: dict[str, str] = {}

    def place(base: str, index: int) -> str:
        return Traced(lines, f"getelementptr {FIELD}, ptr {base}, i64 {index}").name

    def loaded(base: str, count: int) -> list[Traced]:
        places = [place(base, index) for index in range(count)]
        return [Traced(lines, f"load {VECTOR}, ptr {at}, align 4") for at in places]

    before = loaded("%state", fields)
    after, going = step(before.copy(), loaded("%row", inputs))
    stores = [
        f"store {VECTOR} {_name(new)}, ptr {place('%state', index)}, align 4"
        for index, (old, new) in enumerate(zip(before, after, strict=True))
        if new is not old
    ]
    body = "\n".join([*(f"{name} = {text}" for text, name in lines.items()), *stores])
    declared = "\n".join(f"declare {VECTOR} @llvm.{name}({VECTOR})" for name in FUNCTIONS)
    return f"""
        {declared}
        declare i1 @llvm.vector.reduce.or({MASK})
        define i1 @step(ptr noalias %state, ptr noalias %row) noinline alignstack(64) {{
            {body}
            %going = fcmp ogt {VECTOR} {_name(going)}, zeroinitializer
            %any = call i1 @llvm.vector.reduce.or({MASK} %going)
            ret i1 %any
        }}
        define void @run(ptr %state, ptr %inputs, i64 %steps) {{
        start:
            br label %loop
        loop:
            %done = phi i64 [0, %start], [%next, %loop]
            %row = getelementptr [{inputs} x {FIELD}], ptr %inputs, i64 %done
            %going = call i1 @step(ptr %state, ptr %row)
            %next = add i64 %done, 1
            %more = icmp slt i64 %next, %steps
            %again = and i1 %going, %more
            br i1 %again, label %loop, label %end
        end:
            ret void
        }}"""


def _is(value: Any, number: int) -> bool:
    return not isinstance(value, Traced | np.ndarray) and bool(value == number)


def _name(value: Any) -> str:
    if isinstance(value, Traced):
        return value.name
    bits = np.float64(np.float32(value)).view(np.uint64)
    return f"splat (float 0x{int(bits):016X})"
