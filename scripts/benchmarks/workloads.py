"""Whole algorithms at full size, and the same in CuPy, PyTorch and JAX."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.program import ALL_RUNS, WARM_UP_RUNS, BenchmarkError, Program

CASES = Path(__file__).resolve().parents[2] / "tests/conformance/benchmarks"
RECORDED = json.loads(Path(__file__).with_name("peers.json").read_text())
PEER_NAMES = {"cupy": "CuPy", "torch": "PyTorch", "compile": "torch.compile", "jax": "JAX"}


def read_cells(path: Path) -> list[float]:
    return [float(cell) for line in path.read_text().splitlines() for cell in line.split(",")]


def check_matrix(path: Path, expected: dict[str, Any], tolerance: float) -> None:
    cells = read_cells(path)
    if len(cells) != expected["rows"] * expected["cols"]:
        raise BenchmarkError(f"{path.name} has {len(cells)} cells")
    typical = expected["abs_sum"] / len(cells)
    for at, wanted in zip(expected.get("at", range(len(cells))), expected["values"], strict=True):
        if not abs(cells[at] - wanted) <= tolerance * (abs(wanted) + typical):
            raise BenchmarkError(f"cell {at} of {path.name} is {cells[at]}, not {wanted}")


def time_plan(program: Program, plan: Path, least_tolerance: float) -> dict[str, float]:
    expected = json.loads(plan.with_name("expected.json").read_text())
    return time_against(program, plan, expected["outputs"], max(least_tolerance, expected["tolerance"]))


def time_against(program: Program, plan: Path, outputs: dict[str, Any], tolerance: float) -> dict[str, float]:
    """Milliseconds of the first run, with no kernel cached, and of the warm runs of a later process."""
    with tempfile.TemporaryDirectory() as cache:
        program = replace(program, cache=Path(cache))
        cold = checked_seconds(program, plan, outputs, tolerance, runs=1)
        checked_seconds(program, plan, outputs, tolerance, "--compile-first")
        warm = checked_seconds(program, plan, outputs, tolerance)
    return {"first_ms": 1e3 * cold[0], "ms": 1e3 * statistics.median(warm[WARM_UP_RUNS:])}


def writing_per_run(plan: str) -> str:
    """The plan with a folder for each run in the place of `out`. A ¶label¶ would keep all of its variables alive."""
    write = re.compile(r"^(.*°write°[^°]*°)out(/[^°·]*)[^°]*", re.MULTILINE)
    path = r"cp°+°benchmarkRun°\2·SCALAR·STRING·true°benchmarkPath\n\1benchmarkPath·SCALAR·STRING·false"
    return "cp°time°benchmarkRun\n" + write.sub(path, plan)


def checked_seconds(
    program: Program, plan: Path, outputs: dict[str, Any], tolerance: float, *flags: str, runs: int = ALL_RUNS
) -> list[float]:
    """The times of one process. Every run writes files of its own, and all are checked."""
    text = writing_per_run(plan.read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as folder:
        seconds = program.repeat(text, *flags, folder=Path(folder), runs=runs)["seconds"]
        results = list(Path(folder).iterdir())
        if len(results) != runs:
            raise BenchmarkError(f"{len(results)} of {runs} runs wrote their results")
        for run in results:
            for name, matrix in outputs.items():
                check_matrix(run / name, matrix, tolerance)
    return seconds


def recorded_peers(workload: str) -> dict[str, float]:
    return {peer: entry["ms"] for peer, entry in RECORDED["workloads"].get(workload, {}).items()}


def time_peers(folder: Path, workload: str, peers: list[str]) -> dict[str, float]:
    """Time each peer's best variant with the driver in `folder`, which compares its answer with the plain one's."""
    times = {}
    for peer in peers:
        best = RECORDED["workloads"][workload][peer]["variant"]
        variants = [best] if best == "plain" or peer == "compile" else ["plain", best]
        command = [sys.executable, "peers.py", "time", "--child", peer, workload, *variants]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        records = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        if len(records) != len(variants) or not records[-1].get("error", 1) < 1e-6:
            raise BenchmarkError(f"{peer} on {workload}: {records or done.stderr[-300:]}")
        times[peer] = records[-1]["warm_ms"]
    return times
