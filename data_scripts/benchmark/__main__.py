"""Measure time and memory, and judge the speed targets. Run it on an idle machine."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
import traceback
from dataclasses import replace
from datetime import date
from functools import cache
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding
import pandas as pd
import psutil

from data_scripts.benchmark import peers, report
from data_scripts.benchmark.inputs import USUAL, Inputs, compile_kernels, prepare
from data_scripts.benchmark.plan import IN_UNITS, SECTIONS, in_new_process, plan, rows_of
from data_scripts.benchmark.report import RESULTS, ROOT
from esvm_core.errors import InputError
from esvm_core.files import atomic_write
from esvm_core.kernels.runtime import CPU_FEATURES


def machine(inputs: Inputs) -> dict:
    """What the results depend on. Rows from different machines or data are never mixed."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": f"{(names or [platform.processor()])[0]} ({llvmlite.binding.get_host_cpu_name()})",
        "cores": os.cpu_count(),
        "vectors": sorted(CPU_FEATURES & {"avx2", "avx512f", "avx512vnni", "neon", "dotprod"}),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()}, Python {platform.python_version()}",
        "packages": {p: version(p) for p in ("numpy", "numba", "scikit-image", "scikit-learn")},
        "data": "PASCAL VOC 2007" if inputs.voc else "rendered scenes",
        "photographs": inputs.photographs,
    }


def commit() -> str:
    """The checked-out commit, marked if the library differs from it."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout

    if not (ROOT / ".git").exists():
        return "unknown"
    changed = git(
        "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "esvm_core"
    )
    return git("rev-parse", "--short", "HEAD").strip() + ("+changes" if changed else "")


def measure(inputs: Inputs, folder: Path, options: argparse.Namespace) -> list[str]:
    """Run the chosen cases, saving after each one. Returns those that failed."""
    failed = []
    rows, recorded = report.read(folder)
    if recorded != machine(inputs):
        rows = rows[:0]
    stamp, start = {"commit": commit(), "date": str(date.today())}, time.monotonic()

    @cache
    def timed_unit(exemplars: int) -> dict:
        return in_new_process(1, peers.unit, inputs, exemplars)

    def unit(exemplars: int) -> dict:
        timed = timed_unit(min(exemplars, inputs.largest_unit))
        seconds = timed["cutting"] + timed["product"] * exemplars / timed["exemplars"]
        return {"unit_seconds": seconds, "unit_timed_on": timed["exemplars"]}

    for case in plan(inputs):
        earlier = (rows.section == case.section) & (rows.case == case.key)
        if case.section not in options.sections or (options.resume and earlier.any()):
            continue
        if time.monotonic() - start > 60 * options.minutes:
            print("Out of time; --resume continues from here.", file=sys.stderr)
            break
        print(f"{time.monotonic() - start:4.0f} s  {case.section}: {case.key}", file=sys.stderr)
        try:
            new = in_new_process(case.threads, rows_of, case, inputs)
        except Exception:  # such as running out of memory; the other cases are still worth having
            traceback.print_exc()
            failed.append(f"{case.section}: {case.key}")
            continue
        if case.section in IN_UNITS:
            new = [row | unit(row["exemplars"]) for row in new]
        records = rows[~earlier].to_dict("records") + [row | stamp for row in new]
        rows = pd.DataFrame(records, columns=report.COLUMNS)
        with atomic_write(folder / "benchmark.csv") as file:
            rows.to_csv(file, index=False, float_format="%.5g", lineterminator="\n")
        (folder / "benchmark.json").write_text(json.dumps(machine(inputs), indent=1) + "\n")
    return failed


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m data_scripts.benchmark", description=__doc__)
    add = parser.add_argument
    add("--voc", type=Path, help="PASCAL VOC 2007; without it, rendered scenes are used")
    add("--models", type=Path, help="a folder of LABEL.npz, with bus ready for every method")
    add("--cache", type=Path, default=ROOT / "book/_build/benchmark", help="for prepared inputs")
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS, metavar="NAME",
        help=f"some of: {', '.join(SECTIONS)}")  # fmt: skip
    add("--resume", action="store_true", help="skip the cases that already have a result")
    add("--minutes", type=float, default=float("inf"), help="start no case after this long")
    add("--whole-unit", action="store_true", help="time B in full for large ensembles too")
    size = parser.add_mutually_exclusive_group().add_argument
    size("--tiny", action="store_true", help="only check that everything runs")
    size("--record", action="store_true", help="write book/results/ and the reference page")
    step = parser.add_mutually_exclusive_group().add_argument
    step("--prepare", action="store_true", help="only the untimed work; the machine may be busy")
    step("--report", action="store_true", help="only write up the results that there are")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    voc, models = (path and path.resolve() for path in (options.voc, options.models))
    name = ("voc" if voc else "scenes") + "-tiny" * options.tiny
    inputs = Inputs(options.cache.resolve() / name, voc, models)
    if options.tiny:
        inputs = replace(
            inputs,
            photographs=2,
            data_set_images=60 if voc else 6,
            training_images=60 if voc else 12,
            ensembles=(1, 40),
            sizes=((320, 240), USUAL, (600, 450), (800, 600)),
            taxonomy_exemplars=40,
            patience=0,
            largest_unit=20,
        )
    if options.whole_unit:
        inputs = replace(inputs, largest_unit=sys.maxsize)
    folder = RESULTS if options.record else inputs.cache
    failed: list[str] = []
    try:
        if not options.report:
            in_new_process(None, prepare, inputs, "ensembles" in options.sections)
            in_new_process(None, compile_kernels)
        if not (options.report or options.prepare):
            failed = measure(inputs, folder, options)
    except InputError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; --resume continues from the last complete case")
    if not options.prepare:
        page = report.PAGE if options.record else folder / "benchmarks.md"
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(report.page(folder), encoding="utf-8")
        print(report.targets_table(report.read(folder)[0]), f"\nEverything else: {page}", sep="\n")
    if failed:
        sys.exit(f"error: these cases failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
