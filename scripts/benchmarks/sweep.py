"""Softmax regression and k-means at many shapes, beside the same in eager PyTorch, whose answers check degree's."""

import importlib
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import general, library, workloads
from benchmarks.program import ALL_RUNS, WARM_UP_RUNS, BenchmarkError, Program

CELLS = 400_000_000
STEPS = 10
TOLERANCE = 1e-7
# Both sides can make these cells for themselves: sin(row * sqrt(column + 0.5)).
DATA = """cp seq 1 {rows} 1 u
cp seq 1.5 {cols}.5 1 v
cp sqrt v v
cp r' v v
cp * u v X
cp sin X X
cp rightIndex X 1 {width} 1 {cols} C
"""
SOFTMAX = """cp ba+* X C S 1 false true
cp uarmax S top
cp == S top Y
cp r' C W
cp * W 0 W
cp time start
for step from 1 to {steps} do
  cp ba+* X W S
  cp uarmax S top
  cp - S top E
  cp exp E E
  cp uark+ E total
  cp / E total P
  cp log P L
  cp tak+* Y L 1 loss
  cp - P Y G
  cp ba+* X G G 1 true false
  cp / G {rows} G
  cp +* G 0.0001 W G
  cp -* W 2 G W
end
cp time end
cp / loss {rows} loss
cp + W loss result
"""
KMEANS = """cp time start
for step from 1 to {steps} do
  cp ba+* X C D 1 false true
  cp uarsqk+ C norms
  cp r' norms norms
  cp * D -2 D
  cp + D norms D
  cp uarmin D least
  cp <= D least member
  cp uark+ member ties
  cp / member ties member
  cp ba+* member X sums 1 true false
  cp uack+ member sizes
  cp r' sizes sizes
  cp / sums sizes C
end
cp time end
cp cpvar C result
"""


def prepare_softmax(x: Any, centres: Any) -> Callable[[], Any]:
    scores = x @ centres.T
    y = (scores == scores.amax(1, keepdim=True)).double()

    def run() -> Any:
        w = x.new_zeros(centres.T.shape)
        for _ in range(STEPS):
            p = (x @ w).softmax(1)
            loss = (y * p.log()).sum()
            w = w - 2 * (x.T @ (p - y) / len(x) + 0.0001 * w)
        return w + loss / len(x)

    return run


def prepare_kmeans(x: Any, start: Any) -> Callable[[], Any]:
    def run() -> Any:
        centres = start
        for _ in range(STEPS):
            distances = centres.square().sum(1).addmm(x, centres.T, alpha=-2)
            member = (distances <= distances.amin(1, keepdim=True)).double()
            member /= member.sum(1, keepdim=True)
            centres = member.T @ x / member.sum(0)[:, None]
        return centres

    return run


@dataclass(frozen=True)
class Case:
    plan: str
    prepare: Callable[[Any, Any], Callable[[], Any]]
    cols: int
    width: int


CASES = {
    f"softmax_regression, {cols} x {width}": Case(SOFTMAX, prepare_softmax, cols, width)
    for cols, width in [(256, 8), (259, 11), (400, 8), (784, 10), (128, 40), (1000, 100)]
} | {
    f"kmeans, {cols} x {width}": Case(KMEANS, prepare_kmeans, cols, width)
    for cols, width in [(64, 16), (67, 19), (128, 32), (50, 64), (300, 20), (128, 256)]
}


def time_torch(case: Case, rows: int, device: str) -> tuple[float, dict[str, Any]]:
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise BenchmarkError(f"the part 'sweep' needs PyTorch: {error}") from error
    u, v = (
        torch.arange(1, count + 1, dtype=torch.float64, device="cuda" if device == "gpu" else "cpu")
        for count in (rows, case.cols)
    )
    x = torch.outer(u, (v + 0.5).sqrt()).sin_()
    run = case.prepare(x, x[: case.width].clone())
    wait = torch.cuda.synchronize if device == "gpu" else torch.cpu.synchronize
    seconds = []
    for _ in range(ALL_RUNS):
        wait()
        start = time.perf_counter()
        result = run()
        wait()
        seconds.append(time.perf_counter() - start)
    del x, run
    torch.cuda.empty_cache()
    return 1e3 * statistics.median(seconds[WARM_UP_RUNS:]), library.as_expected(result)


def measure(program: Program, case: Case, scale: float, device: str) -> dict[str, float]:
    rows = int(CELLS * scale) // case.cols
    peer_ms, answer = time_torch(case, rows, device)
    text = (DATA + case.plan).format(rows=rows, cols=case.cols, width=case.width, steps=STEPS) + general.REPORT
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "sweep.plan")
        plan.write_text(text, encoding="utf-8")
        return workloads.time_against(program, plan, {"result": answer}, TOLERANCE) | {"peer_ms": peer_ms}
