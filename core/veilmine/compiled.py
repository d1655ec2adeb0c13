"""Loops that Numba compiles once, and that later runs load without it.

Numba takes longer to start than these loops take over a million rows, even with its own cache. So the
machine code is kept as an object file, which LLVM alone can load. In return a loop takes only arrays and
integers, returns an integer or nothing, and neither allocates nor raises. It runs without the GIL.
"""

import ctypes
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from veilmine.files import write_private

_Loop = TypeVar("_Loop", bound=Callable[..., Any])
_Kinds = tuple[tuple[str, int], ...]
"""Each argument's type, and its number of dimensions: none for an integer."""

_ENTRY = "entry"
_helpers: list[Callable[..., Any]] = []
_extensions: list[Callable[[], None]] = []
_loading = threading.Lock()


def helper(function: _Loop) -> _Loop:
    """Marks a function that loops may call."""
    _helpers.append(function)
    return function


def extension(teach: Callable[[], None]) -> None:
    """Marks a function that teaches Numba a new type. It runs only if something must be compiled."""
    _extensions.append(teach)


def compiled(loop: _Loop) -> _Loop:
    """An array that the loop fills must be contiguous."""
    # The code is renewed by an edit to the loop's file, or to any that the file takes a function from.
    files = {
        inspect.getfile(known) for known in (loop, *loop.__globals__.values()) if inspect.isfunction(known)
    }
    version = sha256(b"".join(Path(file).read_bytes() for file in sorted(files))).hexdigest()

    @wraps(loop)
    def run(*given: Any) -> int:
        arrays = [np.asarray(value, order="C") for value in given]
        with _loading:
            function = _load(loop, version, tuple((array.dtype.name, array.ndim) for array in arrays))
        flat = [(array.ctypes.data, *array.shape) if array.ndim else (int(array),) for array in arrays]
        return int(function(*(number for numbers in flat for number in numbers)))

    return cast(_Loop, run)


@helper
def bit_count(word: Any) -> Any:
    """LLVM knows these steps, and puts the processor's own instruction in their place."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * np.uint64(0x0101010101010101) >> np.uint64(56))


@helper
def lowest_bit(word: Any) -> Any:
    return bit_count(~word & (word - np.uint64(1)))


@cache
def _load(loop: Callable[..., Any], version: str, kinds: _Kinds) -> Any:
    from llvmlite import __version__
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_triple(processor[0]).create_target_machine(*processor[1:], opt=3, jit=True)
    made_from = version, kinds, processor, __version__
    name = f"{loop.__name__}-{sha256(repr(made_from).encode()).hexdigest()[:32]}.code"
    code = _machine_code(loop, kinds, machine, [folder / name for folder in _folders(loop)])
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    numbers = [ctypes.c_int64] * sum(1 + dimensions for _, dimensions in kinds)
    function: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *numbers)(engine.get_function_address(_ENTRY))
    # The engine owns the code.
    function.engine = engine
    return function


def _folders(loop: Callable[..., Any]) -> list[Path]:
    """Where Numba would keep its own cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    folders = [Path(inspect.getfile(loop)).parent / "__pycache__"]
    with suppress(RuntimeError):
        folders.append(Path.home() / ".cache" / "numba")
    return folders


def _machine_code(loop: Callable[..., Any], kinds: _Kinds, machine: Any, paths: list[Path]) -> bytes:
    for path in paths:
        with suppress(OSError):
            kept = path.read_bytes()
            # LLVM would crash on a damaged file.
            if sha256(kept[32:]).digest() == kept[:32]:
                return kept[32:]
    module = _compile(loop, kinds, machine)
    code = bytes(machine.emit_object(module))
    # Code that still calls into Numba is good for this process only.
    if all(f.name.startswith("llvm.") for f in module.functions if f.is_declaration):
        for path in paths:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_private(path, sha256(code).digest() + code)
                break
    return code


def _compile(loop: Callable[..., Any], kinds: _Kinds, machine: Any) -> Any:
    import numba
    from llvmlite import binding as llvm

    options = {"error_model": "numpy", "_nrt": False}
    while _extensions:
        _extensions.pop()()
    while _helpers:
        numba.extending.register_jitable(**options)(_helpers.pop())
    parameters, arguments = {}, []
    for at, (dtype, dimensions) in enumerate(kinds):
        shape = [f"size{at}_{axis}" for axis in range(dimensions)]
        parameters[f"given{at}"] = numba.types.CPointer(getattr(numba, dtype)) if shape else numba.int64
        parameters |= dict.fromkeys(shape, numba.int64)
        arguments.append(f"carray(given{at}, ({', '.join(shape)},))" if shape else f"given{at}")
    # C takes addresses and sizes where the loop takes arrays, and Numba wants each parameter written out.
    entry = eval(
        f"lambda {', '.join(parameters)}: loop({', '.join(arguments)})",
        {
            "carray": numba.carray,
            "loop": numba.extending.register_jitable(**options)(loop),
            "__name__": __name__,
        },
    )
    result = numba.void if loop.__annotations__["return"] is None else numba.int64
    built = numba.cfunc(result(*parameters.values()))(entry)
    module = llvm.parse_assembly(built.inspect_llvm())
    module.get_function(built.native_name).name = _ENTRY
    # With one way in, LLVM sees that nothing raises, and drops Numba's ways of reporting it.
    for part in (*module.functions, *module.global_variables):
        if part.name != _ENTRY and not part.is_declaration:
            part.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return module
