"""Compiling a step function to machine code that runs many plants at once."""

import ctypes
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from numpy.typing import NDArray

from plant_core.io.files import write_whole
from plant_sim.batch.tracing import LANES, MASK, VECTOR, Traced, name_of

Singles = NDArray[np.float32]
Step = Callable[[list[Any], list[Any]], tuple[Sequence[Any], Sequence[Any], Any]]
"""From the state and a step's inputs to the next state, the outputs, and whether to go on."""
LEAST_THREADED_WORK = 20_000
"""In plant steps."""
CACHE = Path(__file__).with_name("__pycache__")
"""Machine code is kept where Python and Numba keep theirs, if that can be written to."""


class Kernel:
    def __init__(self, step: Step, fields: int, inputs: int) -> None:
        self._fields, self._inputs = fields, inputs
        program, self._outputs = _program(step, fields, inputs)
        self._engine = _compiled(program)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 6)
        self._run = signature(self._engine.get_function_address("run"))

    def run(self, state: Singles, inputs: Singles, keeps_outputs: bool = True) -> Singles:
        """Step a state of (fields, variants, plants) in place, through (steps, inputs, plants).

        Return the outputs as (steps, outputs, variants, plants). Lanes stop early when none beside
        them wants to go on, and their outputs are NaN from then on. Plants come in whole `LANES`.
        """
        (steps, count, plants), lanes = inputs.shape, state[0].size
        plain = all(a.dtype == np.float32 and a.flags.c_contiguous for a in (state, inputs))
        fits = (len(state), count, state.shape[-1]) == (self._fields, self._inputs, plants)
        if not (plain and fits) or plants % LANES:
            raise ValueError("the arrays do not fit the kernel")
        shape = steps if keeps_outputs else 1, self._outputs, *state.shape[1:]
        outputs = np.full(shape, np.nan, np.float32)
        arrays = state.ctypes.data, inputs.ctypes.data, outputs.ctypes.data
        threads = min(_cores(), lanes // LANES, 1 + steps * lanes // LEAST_THREADED_WORK)

        def run_share(thread: int) -> None:
            self._run(*arrays, thread * LANES, threads * LANES, lanes, plants, steps, keeps_outputs)

        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run_share, range(threads)))
        elif steps and lanes:
            run_share(0)
        return outputs


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def whole_lanes(plants: int) -> int:
    return -(-plants // LANES) * LANES


@lru_cache(maxsize=32)
def _compiled(program: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(*processor, opt=2, jit=True)
    key = repr((program, llvm.llvm_version_info, machine.triple, processor))
    file = CACHE / f"{hashlib.sha256(key.encode()).hexdigest()}.o"
    if file.exists():
        code = file.read_bytes()
    else:
        code = machine.emit_object(llvm.parse_assembly(program))
        with suppress(OSError):
            write_whole(file, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _program(step: Step, fields: int, inputs: int) -> tuple[str, int]:
    lines: dict[str, str] = {}

    def place(base: str, index: int) -> str:
        return Traced(lines, f"getelementptr {VECTOR}, ptr {base}, i64 {index}").name

    def loaded(base: str, count: int) -> list[Traced]:
        return [Traced(lines, f"load {VECTOR}, ptr {place(base, index)}") for index in range(count)]

    before = loaded("%state", fields)
    after, outputs, going = step(before.copy(), loaded("%inputs", inputs))
    changed = [
        (i, new) for i, (old, new) in enumerate(zip(before, after, strict=True)) if new is not old
    ]
    stores = [
        f"store {VECTOR} {name_of(value)}, ptr {place(base, index)}"
        for base, values in (("%state", changed), ("%outputs", enumerate(outputs)))
        for index, value in values
    ]
    body = "\n".join([*(f"{name} = {text}" for text, name in lines.items()), *stores])
    return _TEMPLATE.format(
        body=body,
        going=name_of(going),
        fields=fields,
        inputs=inputs,
        outputs=len(outputs),
        V=VECTOR,
        M=MASK,
        lanes=LANES,
    ), len(outputs)


# `run` copies each group of lanes to the stack, where its fields lie side by side.
_TEMPLATE = """
declare {V} @llvm.sqrt({V})
declare {V} @llvm.fabs({V})
declare {V} @llvm.pow({V}, {V})
declare i1 @llvm.vector.reduce.or({M})

define i1 @step(ptr noalias %state, ptr noalias %inputs, ptr noalias %outputs)
        noinline alignstack(64) {{
    {body}
    %going = fcmp ogt {V} {going}, zeroinitializer
    %any = call i1 @llvm.vector.reduce.or({M} %going)
    ret i1 %any
}}

define void @copy(ptr %to, i64 %to.stride, ptr %from, i64 %from.stride, i64 %count) noinline {{
start:
    br label %loop
loop:
    %done = phi i64 [0, %start], [%next, %loop]
    %from.index = mul i64 %done, %from.stride
    %to.index = mul i64 %done, %to.stride
    %source = getelementptr float, ptr %from, i64 %from.index
    %target = getelementptr float, ptr %to, i64 %to.index
    %value = load {V}, ptr %source, align 4
    store {V} %value, ptr %target, align 4
    %next = add i64 %done, 1
    %more = icmp slt i64 %next, %count
    br i1 %more, label %loop, label %end
end:
    ret void
}}

define void @run(ptr %states, ptr %all.inputs, ptr %all.outputs, i64 %first, i64 %stride,
        i64 %lanes, i64 %plants, i64 %steps, i64 %keeps) {{
start:
    %state = alloca [{fields} x {V}], align 64
    %inputs = alloca [{inputs} x {V}], align 64
    %outputs = alloca [{outputs} x {V}], align 64
    br label %group
group:
    %lane = phi i64 [%first, %start], [%next.lane, %stepped]
    %plant = urem i64 %lane, %plants
    %stored = getelementptr float, ptr %states, i64 %lane
    %first.input = getelementptr float, ptr %all.inputs, i64 %plant
    %first.output = getelementptr float, ptr %all.outputs, i64 %lane
    call void @copy(ptr %state, i64 {lanes}, ptr %stored, i64 %lanes, i64 {fields})
    br label %step
step:
    %done = phi i64 [0, %group], [%next, %step]
    %input.index = mul i64 %done, %plants
    %input = getelementptr [{inputs} x float], ptr %first.input, i64 %input.index
    call void @copy(ptr %inputs, i64 {lanes}, ptr %input, i64 %plants, i64 {inputs})
    %going = call i1 @step(ptr %state, ptr %inputs, ptr %outputs)
    %row = mul i64 %done, %keeps
    %output.index = mul i64 %row, %lanes
    %output = getelementptr [{outputs} x float], ptr %first.output, i64 %output.index
    call void @copy(ptr %output, i64 %lanes, ptr %outputs, i64 {lanes}, i64 {outputs})
    %next = add i64 %done, 1
    %more = icmp slt i64 %next, %steps
    %again = and i1 %going, %more
    br i1 %again, label %step, label %stepped
stepped:
    call void @copy(ptr %stored, i64 %lanes, ptr %state, i64 {lanes}, i64 {fields})
    %next.lane = add i64 %lane, %stride
    %more.lanes = icmp slt i64 %next.lane, %lanes
    br i1 %more.lanes, label %group, label %end
end:
    ret void
}}"""
