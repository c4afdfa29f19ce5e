"""How kernels are compiled, and the memory that they like."""

import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import event
from numba.core.registry import cpu_target

FRAME = 12  # cells on the side of a window; templates of every shape sit in this one frame

#: Compile on first use, keep the machine code on disk, and let other threads run meanwhile.
kernel: Any = numba.njit(cache=True, nogil=True, error_model="numpy")

#: A piece of a kernel, always merged into its caller so that vectors stay in registers.
inline: Any = numba.njit(forceinline=True, error_model="numpy")

#: A function that writes LLVM instructions into the kernel that calls it.
intrinsic: Any = numba.extending.intrinsic

Parts = tuple[np.ndarray, ...]  # arrays that travel together

_SUM_OF_SQUARES = """
define i32 @probe(<16 x i8> %bytes) {
  %wide = sext <16 x i8> %bytes to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
  ret i32 %sum
}
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
"""


def cpu_features(triple: str, cpu: str, features: str) -> set[str]:
    """What a CPU can do, such as "avx2", from LLVM's description of it."""
    names = {name[1:] for name in features.split(",") if name.startswith("+")}
    if triple.startswith(("aarch64", "arm64")):
        # ARM's byte product is implied by the CPU's name and not listed, so see if LLVM uses it.
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu, features)
        if "sdot" in machine.emit_assembly(llvm.parse_assembly(_SUM_OF_SQUARES)):
            names.add("dotprod")
    return names


#: Of the CPU that Numba compiles for. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override it.
CPU_FEATURES = cpu_features(*cpu_target.target_context.codegen().magic_tuple())


def aligned(shape: tuple[int, ...], dtype: type, allocate: Callable) -> np.ndarray:
    """An array that starts on a 64-byte cache line: a vector that straddles two costs two loads."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = allocate(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """``np.zeros`` on a cache line."""
    return aligned(shape, dtype, np.zeros)


@kernel
def scratch(size: int) -> np.ndarray:
    """Uninitialised float32 memory for use inside a kernel, aligned like ``aligned_zeros``."""
    memory = np.empty(size + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + size]


class _CompilationNotice(event.Listener):
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            print("Compiling the kernels for this CPU. This happens once.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


def announce_compilation() -> None:
    """Say so on standard error if a kernel has to be compiled because it is not in the cache."""
    event.register("numba:compile", _CompilationNotice())
