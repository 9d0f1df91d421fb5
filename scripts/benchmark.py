#!/usr/bin/env python3
"""Time degree and print Markdown tables beside the peers' figures. Every timed run's answer is checked."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchmarks import (
    capped,
    field,
    general,
    kernels,
    lenet,
    library,
    ranks,
    startup,
    sweep,
    systemds,
    transforms,
    workloads,
)
from benchmarks.program import BenchmarkError, Program

Results = dict[str, Any]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row("---", *["--:"] * (len(columns) - 1))


def workload_names() -> list[str]:
    return sorted(path.name for path in workloads.CASES.iterdir())


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        flags = ("--device", options.device, "--precision", options.precision, *options.flag)
        self.program = Program(options.degree.resolve(), flags)
        self.single = options.precision == "single"
        self.failed = False

    def each(self, names: Iterable[str], measure: Callable[[str], Results]) -> Results:
        """Measure each in turn; a failure is reported in its row, and the rest still run."""
        results = {}
        for name in names:
            try:
                results[name] = measure(name)
            except BenchmarkError as error:
                print_row(name, f"FAILED: {error}")
                self.failed = True
        return results

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.options.only or name in self.options.only]

    def peer_times(self, workload: str) -> dict[str, float]:
        recorded = workloads.recorded_peers(workload)
        if not self.options.peers or not recorded:
            return recorded
        ranked = sorted(recorded, key=lambda peer: recorded[peer])
        return workloads.time_peers(self.options.peers, workload, ranked[: self.options.fastest_peers])

    def workloads(self) -> Results:
        source = "timed here" if self.options.peers else f"as recorded on an {workloads.RECORDED['card']}"
        kinds = ("gpu", "cp", "basic")
        columns = [*(f"{kind}.plan" for kind in kinds), "First run", "Best peer", "Speed-up"]
        print_heading(f"Workloads, in ms; the peers {source}. The speed-up is that of the slowest plan.", "", *columns)

        def measure(name: str) -> Results:
            plans = sorted((workloads.CASES / name).glob("*.plan"))
            ours = {plan.stem: workloads.time_plan(self.program, plan, 1e-3 if self.single else 0) for plan in plans}
            peers = self.peer_times(name)
            cells = [f"{ours[kind]['ms']:.2f}" if kind in ours else "" for kind in kinds]
            cells.append(f"{max(times['first_ms'] for times in ours.values()):.0f}")
            if peers:
                best = min(peers, key=lambda peer: peers[peer])
                speed_up = peers[best] / max(times["ms"] for times in ours.values())
                cells += [f"{peers[best]:.1f} ({workloads.PEER_NAMES[best]})", f"{speed_up:.2f}"]
            print_row(name, *cells)
            return {"degree": ours, "peers": peers}

        return self.each(self.chosen(workload_names()), measure)

    def field(self) -> Results:
        programs = field.Field(self.options.field, self.options.field_size, self.options.device)
        last = ["Error", "PyTorch's error"] if self.single else ["First run", "Eager PyTorch's"]
        title = f"Ordinary programs in {self.options.precision} precision, in ms."
        print_heading(title, "", "degree", "PyTorch", "Speed-up", *last)

        def measure(name: str) -> Results:
            if self.single:
                sys.path.append(str(self.program.path.with_name("python")))
                from benchmarks import field_single

                run = field_single.measure(programs, name, self.options.eager_only)
                cells = [f"{run[key]:.0e}" for key in ("error", "peer_error")]
            else:
                run = programs.measure(self.program, name, self.options.eager_only)
                cells = [f"{run[key]:.0f}" for key in ("first_ms", "peer_first_ms")]
            print_row(name, f"{run['ms']:.1f}", f"{run['peer_ms']:.1f}", f"{run['peer_ms'] / run['ms']:.2f}", *cells)
            return run

        results = self.each(self.chosen(programs.sizes), measure)
        if results:
            print(f"\nScore: {field.score([run['peer_ms'] / run['ms'] for run in results.values()]):.2f}")
        if results and not self.single:
            print(
                f"First runs: {field.score([run['peer_first_ms'] / run['first_ms'] for run in results.values()]):.2f}"
            )
        return results

    def sweep(self) -> Results:
        title = f"Ten steps on {sweep.CELLS * self.options.scale:.0f} cells, by columns and classes or centres, in ms."
        print_heading(title, "", "degree", "Eager PyTorch", "Speed-up")

        def measure(name: str) -> Results:
            run = sweep.measure(self.program, sweep.CASES[name], self.options.scale, self.options.device)
            print_row(name, f"{run['ms']:.1f}", f"{run['peer_ms']:.1f}", f"{run['peer_ms'] / run['ms']:.2f}")
            return run

        return self.each(sweep.CASES, measure)

    def library(self) -> Results:
        rows = self.options.rows
        title = f"SystemDS's algorithms on {rows} x 256 in double precision, in ms."
        print_heading(title, "", "Iterations", "degree", "First run", "Eager PyTorch", "Speed-up")
        with tempfile.TemporaryDirectory() as folder:
            if not self.options.plans:
                library.compile_plans(self.program, Path(folder), rows)
            suite = library.Library(self.program, self.options.plans or Path(folder), rows, self.options.device)

            def measure(name: str) -> Results:
                times = suite.measure(name)
                ours, theirs = times["degree"], times["torch"]
                cells = [f"{ms:.1f}" for ms in (ours["ms"], ours["first_ms"], theirs["ms"])]
                print_row(name, theirs["iterations"], *cells, f"{theirs['ms'] / ours['ms']:.2f}")
                return times

            return self.each(library.ALGORITHMS, measure)

    def lenet(self) -> Results:
        title = (
            f"{lenet.STEPS} steps of training a LeNet on batches of 64 in {self.options.precision} precision, in ms."
        )
        print_heading(title, "Widths", "degree", "First run", "Eager PyTorch", "Speed-up", "torch.compile with graphs")
        with tempfile.TemporaryDirectory() as folder:
            if not self.options.plans:
                lenet.compile_plans(self.program, Path(folder))

            def measure(name: str) -> Results:
                plan = lenet.plan_path(self.options.plans or Path(folder), name)
                tolerance = 2e-2 if self.single else 1e-7
                times = lenet.measure(self.program, plan, self.options.device, tolerance, not self.options.eager_only)
                cells = [f"{times[key]:.1f}" for key in ("ms", "first_ms", "eager")]
                compiled = f"{times['compile']:.1f}" if "compile" in times else ""
                print_row(name, *cells, f"{times['eager'] / times['ms']:.2f}", compiled)
                return times

            return self.each(self.chosen(lenet.WIDTHS), measure)

    def capped(self) -> Results:
        print_heading(
            "With half of the input as the cap on memory.", "", "Cap, GB", "ms", "First run", "GB moved", "GB/s"
        )

        def measure(name: str) -> Results:
            run = capped.measure(self.program, name)
            cells = [f"{run['ms']:.0f}", f"{run['first_ms']:.0f}", f"{run['moved_gb']:.1f}"]
            print_row(name, f"{run['cap_gb']:.2f}", *cells, f"{1e3 * run['moved_gb'] / run['ms']:.1f}")
            return run

        return self.each(self.chosen(capped.INPUT_BYTES), measure)

    def streaming(self) -> Results:
        print_heading("Operations on 128 million cells, in GB/s read and written.", "", *kernels.STREAMING)

        def measure(name: str) -> Results:
            rows, cols = kernels.GIGABYTE_SHAPES[name]
            cell_bytes, tolerance = (4, 1e-4) if self.single else (8, 1e-12)
            rates = kernels.streaming_rates(self.program, rows, cols, cell_bytes, tolerance)
            print_row(f"{rows} x {cols}", *(f"{rate:.0f}" for rate in rates.values()))
            return rates

        return self.each(kernels.GIGABYTE_SHAPES, measure)

    def tsmm(self) -> Results:
        print_heading("t(X) %*% X, in ms.", "", "degree", "cublasDsyrk", "cublasDgemm")
        shapes = {f"{rows} x {cols}": (rows, cols) for rows, cols in kernels.GRAM_SHAPES}

        def measure(name: str) -> Results:
            times = {"degree": kernels.gram_ms(self.program, *shapes[name], 1e-3 if self.single else 1e-11)}
            if self.options.peers:
                times |= kernels.cublas_gram_ms(*shapes[name])
            print_row(name, *(f"{ms:.2f}" for ms in times.values()))
            return times

        return self.each(shapes, measure)

    def general(self) -> Results:
        print_heading("Other sizes and algorithms, in ms.", "", "Fused", "--no-fuse", "Gain")

        def measure(name: str) -> Results:
            times = general.measure(self.program, name, 1e-3 if self.single else 1e-7)
            print_row(name, f"{times['ms']:.1f}", f"{times['plain_ms']:.1f}", f"{times['plain_ms'] / times['ms']:.1f}")
            return times

        return self.each(general.NAMES, measure)

    def transforms(self) -> Results:
        rows = self.options.table_rows
        title = f"A table of {rows} rows with 10 text and 10 numeric columns, in ms."
        print_heading(title, "", "degree", "First run", "Peer", "Speed-up")
        with tempfile.TemporaryDirectory() as folder:
            table = transforms.Table(self.program, Path(folder), rows, 1e-3 if self.single else 1e-9)

            def measure(name: str) -> Results:
                times = table.read() if name == "read" else table.encode(name)
                peer = f"{times['peer_ms']:.0f} ({'pyarrow' if name == 'read' else 'scikit-learn'})"
                cells = [f"{times['ms']:.0f}", f"{times['first_ms']:.0f}", peer]
                print_row(name, *cells, f"{times['peer_ms'] / times['ms']:.2f}")
                return times

            results = self.each(["read", *transforms.ENCODINGS], measure)
        if read := results.get("read"):
            print(f"\nReading took {read['peak_gb']:.2f} GB of memory; pyarrow's table has {read['table_gb']:.2f} GB.")
        return results

    def ranks(self) -> Results:
        count, on_gpu = self.options.ranks, self.options.device == "gpu"
        columns = [f"{count} threads, ms", f"{count} ranks, ms", "Speed", "Share of X, MB", "A rank's peak, MB"]
        columns += [f"One process's peak / {count}", "All-reduces a step", "Bytes a step", "At half the rows"]
        if on_gpu:
            columns += ["GPU, ms", "Under mpirun", *(f"Estimate, {gpus} GPUs" for gpus in ranks.ALL_REDUCE)]
        print_heading("CPU ranks of one thread beside one process, in double precision.", "", *columns)

        def measure(name: str) -> Results:
            run = ranks.measure(self.program, ranks.CASES[name], count, self.options.scale, on_gpu)
            cells = [f"{run['threads_ms']:.0f}", f"{run['ranks_ms']:.0f}", f"{run['threads_ms'] / run['ranks_ms']:.0%}"]
            cells += [f"{mb:.0f}" for mb in (run["share_mb"], run["peak_mb"], run["peak_alone_mb"] / count)]
            cells += [f"{run['all_reduces']:.1f}", f"{run['bytes']:.0f}", f"{run['bytes_at_half']:.0f}"]
            if on_gpu:
                cells += [f"{run['gpu_ms']:.1f}", f"{run['gpu_rank_ms']:.1f}"]
                cells += [f"{run[f'estimate_{gpus}']:.0%}" for gpus in ranks.ALL_REDUCE]
            print_row(name, *cells)
            return run

        return self.each(self.chosen(ranks.CASES), measure)

    def startup(self) -> Results:
        times = startup.measure(self.program)
        print("\nFrom the start of a process to a first result:", *(f"{name} {s:.2f} s" for name, s in times.items()))
        return times

    def calls(self) -> Results:
        script = Path(__file__).with_name("benchmarks") / "call_overhead.py"
        environment = os.environ | {"PYTHONPATH": str(self.program.path.with_name("python"))}
        times: Results = json.loads(subprocess.check_output([sys.executable, script], env=environment))["microseconds"]
        print_heading("One instruction on a small device array from Python, in microseconds.", "", "degree", "CuPy")
        for name, pair in times.items():
            print_row(name, pair["degree"], pair["cupy"])
        return times

    def systemds(self) -> Results:
        print_heading("One run of each workload beside SystemDS on the CPU, in ms.", "", "degree", "SystemDS")

        def measure(name: str) -> Results:
            case = workloads.CASES / name
            expected = json.loads((case / "expected.json").read_text())
            ours = workloads.checked_seconds(
                self.program, case / "cp.plan", expected["outputs"], expected["tolerance"], runs=1
            )
            times = {"degree": 1e3 * ours[0], "systemds": systemds.time_systemds(self.options.jars, name, 600)}
            print_row(name, *(f"{ms:.0f}" for ms in times.values()))
            return times

        return self.each(self.chosen(workloads.RECORDED["workloads"]), measure)

    def scalars(self) -> Results:
        nanoseconds = kernels.scalar_ns(self.program)
        print(f"\nA loop of scalar instructions: {nanoseconds:.1f} ns each.")
        return {"ns": nanoseconds}


def main() -> int:
    parts = ["workloads", "streaming", "tsmm", "scalars", "general"]
    when_named = ["field", "sweep", "capped", "library", "lenet", "startup", "calls", "systemds", "transforms", "ranks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=[*parts, *when_named],
        default=parts,
    )
    names = sorted({*workload_names(), *lenet.WIDTHS, *ranks.CASES, *field.NAMES})
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help="these programs or widths of LeNet")
    parser.add_argument("--degree", type=Path, default=Path(__file__).resolve().parents[1] / "build/degree")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--precision", choices=["double", "single"], default="double")
    parser.add_argument("--flag", action="append", default=[], help="a further flag for degree: --flag=--no-fuse")
    parser.add_argument("--peers", type=Path, metavar="FOLDER", help="time the peers too, with peers.py in this folder")
    parser.add_argument("--fastest-peers", type=int, default=4, metavar="N", help="only each workload's N fastest")
    jars = Path.home() / ".local/share/degree/systemds"
    parser.add_argument("--jars", type=Path, default=jars, metavar="FOLDER", help="SystemDS, for the part of that name")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all figures here")
    parser.add_argument("--table-rows", type=int, default=10_000_000, metavar="N", help="for the part 'transforms'")
    parser.add_argument(
        "--ranks", type=int, default=8, metavar="N", help="for the part of that name, which needs mpirun"
    )
    parser.add_argument("--scale", type=float, default=1, help="of the rows, for the parts 'ranks' and 'sweep'")
    parser.add_argument("--field", type=Path, default=Path("field"), metavar="FOLDER", help="its programs and twins")
    parser.add_argument("--field-size", choices=["small", "full"], default="full")
    group = parser.add_argument_group("the parts 'library' and 'lenet', which need PyTorch and run only when named")
    group.add_argument("--rows", type=int, default=1_000_000, help="of the data; 1000 or more")
    group.add_argument(
        "--compile-plans", type=Path, metavar="FOLDER", help="compile their DML into this folder and stop"
    )
    group.add_argument("--plans", type=Path, metavar="FOLDER", help="use the plans in this folder, and so need no Java")
    group.add_argument("--eager-only", action="store_true", help="leave torch.compile out of 'lenet' and 'field'")
    options = parser.parse_args()
    if "library" in options.parts and (options.precision != "double" or options.rows < 1000):
        parser.error("the part 'library' takes double precision and 1000 rows or more")
    if "sweep" in options.parts and options.precision != "double":
        parser.error("the part 'sweep' takes double precision")
    benchmark = Benchmark(options)
    if options.compile_plans:
        library.compile_plans(benchmark.program, options.compile_plans, options.rows)
        lenet.compile_plans(benchmark.program, options.compile_plans)
        return 0
    system = benchmark.program.call("info")
    print(system, end="")
    results = {"system": system} | {part: getattr(benchmark, part)() for part in benchmark.options.parts}
    if benchmark.options.json:
        benchmark.options.json.write_text(json.dumps(results, indent=1) + "\n")
    return int(benchmark.failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as failure:
        sys.exit(str(failure))
