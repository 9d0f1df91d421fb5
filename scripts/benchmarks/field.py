"""Ordinary DML programs beside their twins in PyTorch, whose answers check degree's."""

import functools
import importlib
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks import library, workloads
from benchmarks.program import ALL_RUNS, WARM_UP_RUNS, BenchmarkError, Program

NAMES = [plan.stem for plan in (Path(__file__).resolve().parents[2] / "tests/field").glob("*.plan")]
TOLERANCE = 1e-6
# Twins of many small steps use no CUDA graphs, and so flatter degree.
LARGEST_SPEED_UP = 4


@dataclass(frozen=True)
class Timing:
    ms: float
    first_ms: float
    outputs: dict[str, Any]


def score(speed_ups: list[float]) -> float:
    return statistics.geometric_mean(min(speed_up, LARGEST_SPEED_UP) for speed_up in speed_ups)


class Field:
    """A folder with sizes.json, plans/NAME.SIZE.plan, and twins/NAME.py, which has `inputs` and `run`."""

    def __init__(self, folder: Path, size: str, device: str) -> None:
        try:
            self.torch = importlib.import_module("torch")
            self.sizes = json.loads((folder / "sizes.json").read_text(encoding="utf-8"))
        except (ImportError, OSError) as error:
            raise BenchmarkError(f"the part 'field' needs PyTorch and the programs' folder: {error}") from error
        self.folder, self.size, self.device = folder.resolve(), size, device
        sys.path.append(str(self.folder))

    def plan(self, name: str) -> Path:
        return self.folder / "plans" / f"{name}.{self.size}.plan"

    def twin(self, name: str) -> tuple[ModuleType, dict[str, Any]]:
        """The module and its inputs."""
        twin = importlib.import_module(f"twins.{name}")
        return twin, twin.inputs(self.sizes[name][self.size], "cuda" if self.device == "gpu" else "cpu")

    def time_twin(self, name: str, twin: ModuleType, data: dict[str, Any], compiled: bool = False) -> Timing:
        self.torch.compiler.reset()
        step: Callable[..., Any] = functools.cache(self.torch.compile) if compiled else lambda function: function
        wait = self.torch.cuda.synchronize if self.device == "gpu" else self.torch.cpu.synchronize
        seconds = []
        for _ in range(ALL_RUNS):
            wait()
            start = time.perf_counter()
            results = twin.run(data, self.sizes[name][self.size], step)
            wait()
            seconds.append(time.perf_counter() - start)
        outputs = {key: cells.double().flatten().cpu().numpy() for key, cells in results.items()}
        return Timing(1e3 * statistics.median(seconds[WARM_UP_RUNS:]), 1e3 * seconds[0], outputs)

    def time_twins(self, name: str, twin: ModuleType, data: dict[str, Any], eager_only: bool) -> list[Timing]:
        """The eager one comes first."""
        return [self.time_twin(name, twin, data, compiled) for compiled in ([False] if eager_only else [False, True])]

    def measure(self, program: Program, name: str, eager_only: bool) -> dict[str, float]:
        twin, data = self.twin(name)
        peers = self.time_twins(name, twin, data, eager_only)
        del data
        self.torch.cuda.empty_cache()
        tolerance = twin.tolerance(self.sizes[name][self.size]) if hasattr(twin, "tolerance") else TOLERANCE
        wanted = peers[0].outputs
        peer_ms = min(peer.ms for peer in peers if error_of(peer.outputs, wanted) <= tolerance)
        expected = {key: library.as_expected(cells) for key, cells in wanted.items()}
        ours = workloads.time_against(program, self.plan(name), expected, tolerance)
        return ours | {"peer_ms": peer_ms, "peer_first_ms": peers[0].first_ms}


def error_of(got: dict[str, Any], wanted: dict[str, Any]) -> float:
    """The worst output's largest error, as a share of its largest magnitude. NaN counts as the worst."""
    errors = [float(abs(got[key] - cells).max() / (abs(cells).max() or 1)) for key, cells in wanted.items()]
    return max(errors, key=lambda error: (math.isnan(error), error))
