"""Run the tests again with the kernels compiled for older CPUs, and with bounds checks.

Numba reads these settings once, and its cache does not know about bounds checks, so each run has
a process and a cache of its own.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from esvm_core.kernels.runtime import CPU_FEATURES
from esvm_core.kernels.vector import load, total

ROOT = Path(__file__).resolve().parents[2]
HASWELL = {
    "sse3",
    "ssse3",
    "sse4.1",
    "sse4.2",
    "popcnt",
    "avx",
    "avx2",
    "fma",
    "f16c",
    "bmi",
    "bmi2",
}


def run_tests(cache, paths, **settings):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *paths]
    command += ["-k", "not test_again and not for_arm"]
    environment = (
        os.environ
        | {"NUMBA_CACHE_DIR": str(cache), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        | settings
    )
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64") or not HASWELL <= CPU_FEATURES,
    reason="this CPU cannot run code for Haswell",
)
def test_again_for_haswell(tmp_path):
    features = ",".join(f"+{name}" for name in sorted(HASWELL))
    run_tests(tmp_path, ["tests/kernels"], NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features)


def test_again_for_a_generic_cpu_with_bounds_checks(tmp_path):
    paths = ["tests/kernels", "tests/calibration", "tests/test_boxes.py"]
    paths += ["tests/search/test_methods.py::test_images_of_awkward_sizes_give_sound_hits"]
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    # Optimising thousands of checks would take LLVM over a minute.
    run_tests(tmp_path, paths, NUMBA_OPT="0", **settings)


def test_the_settings_reach_the_kernels():
    if "NUMBA_CPU_FEATURES" in os.environ:
        listed = os.environ["NUMBA_CPU_FEATURES"].split(",")
        assert {name[1:] for name in listed if name.startswith("+")} == CPU_FEATURES

    @numba.njit(boundscheck=None if numba.config.BOUNDSCHECK else True)
    def four_from(array, offset):
        return total(load(array, offset, 4))

    middle = np.arange(12, dtype=np.int32)[2:10]
    assert four_from(middle, 4) == 6 + 7 + 8 + 9
    for offset in (-1, 5):
        with pytest.raises(IndexError):
            four_from(middle, offset)
