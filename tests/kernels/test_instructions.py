"""The compiled kernels really hold vector instructions, on this CPU and on ARM."""

import platform
import re
from functools import partial

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from numba.core.codegen import CPUCodeLibrary

from esvm_core import Canvas
from esvm_core.kernels import dot, exact, fourier, tables, tree
from esvm_core.kernels.runtime import CPU_FEATURES, cpu_features
from esvm_core.search.descent import Descent
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.search.tables import FlatTables
from esvm_core.search.taxonomy import Taxonomy
from tests.builders import clutter, random_codebook, random_templates

if platform.machine().lower() in ("arm64", "aarch64"):
    SHORT_SUM = r"\badd(\.8h|\s+v\d+\.8h)"
    BYTE_PRODUCT = r"\bsdot" if "dotprod" in CPU_FEATURES else r"\bsmull"
else:
    REGISTER = "zmm" if "avx512bw" in CPU_FEATURES else "ymm" if "avx2" in CPU_FEATURES else "xmm"
    SHORT_SUM = rf"paddw\s.*%{REGISTER}"
    BYTE_PRODUCT = r"pmullw|pmaddwd"
    if "avx2" in CPU_FEATURES:
        BYTE_PRODUCT = r"vpdpbusd.*%zmm" if "avx512vnni" in CPU_FEATURES else r"vpmaddubsw.*%ymm"


@pytest.fixture(scope="module", autouse=True)
def run_each_kernel():
    """A kernel learns the types of its arguments from its first call."""
    random = np.random.default_rng(0)
    canvas, templates = Canvas.of(clutter(random, 40, 40)), random_templates(random, 2)
    codebook, fork = random_codebook(random, canvas), Taxonomy(np.array([[0, 1]]))
    Exhaustive(templates).hits(canvas)
    FlatTables(templates, codebook).winners(canvas)
    Descent(templates, fork).winners(canvas)
    Descent(templates, fork, codebook).winners(canvas)


def compiled_afresh(kernel):
    return numba.njit(kernel.signatures[0], error_model="numpy")(kernel.py_func)


@pytest.mark.parametrize(
    "kernel, instruction",
    [
        (tables.best_of_flat, SHORT_SUM),
        (tables.sum_blocks, SHORT_SUM),
        (tables.assign, BYTE_PRODUCT),
        (exact.score_blocks, BYTE_PRODUCT),
        (tree.dot_blocks, BYTE_PRODUCT),
        (fourier.scan, BYTE_PRODUCT),
    ],
    ids=lambda value: getattr(value, "__name__", "vector"),
)
def test_table_sums_and_byte_products_use_this_cpus_vectors(kernel, instruction):
    if kernel.stats.cache_hits:  # Numba cannot show code that it loaded from disk
        kernel = compiled_afresh(kernel)
    assert re.search(instruction, kernel.inspect_asm(kernel.signatures[0]))


@pytest.mark.parametrize("features, instruction", [({"dotprod"}, "sdot"), (set(), "smull")])
@pytest.mark.parametrize("kernel", [tables.assign, exact.score_blocks], ids=["assign", "exact"])
def test_byte_kernels_compile_for_arm(monkeypatch, kernel, features, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("this build of llvmlite cannot compile for aarch64")

    class Written(BaseException):
        """Carries the kernel's LLVM code out of Numba, before it is compiled for the host."""

    def intercept(library, module, add=CPUCodeLibrary.add_ir_module):
        if module.name.startswith(kernel.__name__):
            raise Written(str(module))
        add(library, module)

    monkeypatch.setattr(CPUCodeLibrary, "add_ir_module", intercept)
    monkeypatch.setattr(dot, "multiply_bytes", partial(dot.multiply_bytes, cpu=features))
    with pytest.raises(Written) as written:
        compiled_afresh(kernel)

    machine = target.create_target_machine(features=",".join(f"+{name}" for name in features))
    module = llvm.parse_assembly(str(written.value))
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    assembly = machine.emit_assembly(module)
    assert re.search(rf"\b{instruction}\s+v\d+", assembly)
    assert ("\tsdot" in assembly) == ("dotprod" in features)


@pytest.mark.parametrize("cpu, has_it", [("neoverse-n1", True), ("cortex-a72", False)])
def test_the_byte_product_is_found_from_the_name_alone_for_arm(cpu, has_it):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        features = cpu_features("aarch64-unknown-linux-gnu", cpu, "+neon,-sve")
    except RuntimeError:
        pytest.skip("this build of llvmlite cannot compile for aarch64")
    assert features == ({"neon", "dotprod"} if has_it else {"neon"})
