"""The field's programs in single precision, beside their twins in single precision.

The programs hash their inputs in doubles, so both sides make them in double precision and round them. Each answer is
compared with the twin's in double precision.
"""

import contextlib
import importlib
import re
import statistics
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import degree
from benchmarks.field import Field, Timing, error_of
from benchmarks.program import ALL_RUNS, WARM_UP_RUNS, BenchmarkError


def split_at_clock(text: str) -> tuple[degree.Plan, list[str], degree.Plan]:
    """The part of a plan that makes the inputs, their names, and the timed rest. Both parts have all the functions."""
    function = re.compile(r"^function .*?^end\n", re.MULTILINE | re.DOTALL)
    functions = "".join(function.findall(text))
    before, clock, after = function.sub("", text).partition("\nCP°time°")
    making, words = degree.Plan(functions + before), set(re.findall(r"[°=¶](\w+)", after))
    return making, [name for name in making.outputs if name in words], degree.Plan(functions + clock + after)


def time_degree(plan_text: str, device: Any) -> Timing:
    making, names, timed = split_at_clock(plan_text)
    library: Any = "cupy" if device == "gpu" else "numpy"
    inputs = degree.Runtime(device=device).run(making, outputs=names, library=library, sparse=True)
    inputs = {key: value.astype("float32") if hasattr(value, "astype") else value for key, value in inputs.items()}
    printed: list[str] = []
    runtime = degree.Runtime(device=device, precision="single", fusion="compile_first", print=printed.append)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for _ in range(ALL_RUNS):
            runtime.run(timed, inputs, outputs=[])
        files = [path for path in Path("out").iterdir() if not path.suffix]
        outputs = {path.name: np.loadtxt(path, delimiter=",").ravel() for path in files}
    seconds = [float(line.split()[1]) for line in printed if line.startswith("seconds ")]
    return Timing(1e3 * statistics.median(seconds[WARM_UP_RUNS:]), 1e3 * seconds[0], outputs)


def in_single(twin: ModuleType, folder: Path) -> ModuleType:
    """torch.compile reads a function's source, so the changed module needs a file."""
    source = Path(str(twin.__file__)).read_text(encoding="utf-8")
    source = source.replace(".double()", ".float()").replace("float64", "float32")
    source += "\nif 'ramp' in globals():\n    ramp = lambda *size, ramp=ramp: ramp(*size).float()\n"
    path = folder / f"single_{twin.__name__.rpartition('.')[2]}.py"
    path.write_text(source, encoding="utf-8")
    sys.path.append(str(folder))
    return importlib.import_module(path.stem)


def measure(field: Field, name: str, eager_only: bool) -> dict[str, float]:
    try:
        ours = time_degree(field.plan(name).read_text(encoding="utf-8"), field.device)
        twin, data = field.twin(name)
        wanted = field.time_twin(name, twin, data).outputs
        data = {key: value.float() if value.is_floating_point() else value for key, value in data.items()}
        with tempfile.TemporaryDirectory() as folder:
            peers = field.time_twins(name, in_single(twin, Path(folder)), data, eager_only)
    except (degree.Error, RuntimeError) as error:
        raise BenchmarkError(str(error).splitlines()[0]) from error
    del data
    field.torch.cuda.empty_cache()
    peer = min(peers, key=lambda timing: timing.ms)
    errors = {"error": error_of(ours.outputs, wanted), "peer_error": error_of(peer.outputs, wanted)}
    return {"ms": ours.ms, "peer_ms": peer.ms} | errors
