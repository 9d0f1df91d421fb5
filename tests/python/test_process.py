"""How degree shares a process and a machine: forks, threads, and what it loads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import degree

FORKING = """
import multiprocessing, sys, numpy as np, degree
runtime = degree.Runtime(device=sys.argv[1], threads=3)
X = np.random.default_rng(1).random((700, 700))
PLAN = "cp exp X E\\ncp ba+* E X P\\ncp solve P X S\\ncp write S s.csv csv\\ncp read R s.csv\\ncp uak+ R total"
def total(device):
    try:
        return (degree.Runtime(device=device, threads=3) if device else runtime).run(PLAN, X=X, outputs="total")
    except degree.DeviceError as error:
        return error.cause
def drop(_):
    globals().pop("runtime")
first = total(None)
with multiprocessing.get_context("fork").Pool(1) as pool:
    for result in pool.map(total, [None, sys.argv[1], "cpu"]):
        print(result if isinstance(result, str) else bool(np.isclose(result, first, rtol=1e-4)))
    pool.map(drop, [0])
print(bool(np.isclose(total(None), first, rtol=1e-4)))
"""


def python(code, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(degree.__file__).parents[1])}
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_forked_child_runs_on_the_cpu():
    assert python(FORKING, "cpu") == ["True"] * 4


def test_a_forked_child_is_told_why_it_has_no_gpu():
    if not degree.Runtime().on_gpu:
        pytest.skip("no usable GPU")
    inherited, fresh, on_cpu, parent = python(FORKING, "gpu")
    assert "'spawn'" in inherited
    assert "'spawn'" in fresh
    assert [on_cpu, parent] == ["True", "True"]


def test_a_run_on_the_cpu_loads_none_of_cuda():
    code = "import degree; degree.Runtime(device='cpu').run('cp print 1'); print(open('/proc/self/maps').read())"
    mapped = "\n".join(python(code))
    assert "_native" in mapped
    assert not [name for name in ("libcuda", "libcublas", "libcusparse", "libcusolver", "libnvrtc") if name in mapped]


@pytest.fixture
def mock_library(cli, folder):
    """Builds a library of one function in the test's folder."""
    if "built without CUDA" in cli("info").stdout or not shutil.which("c++"):
        pytest.skip("this needs a build with CUDA, and a compiler")

    def build(name, function):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", name]
        subprocess.run(command, input=f'extern "C" {function}', text=True, check=True)

    return build


def driver(version):
    return f"int cuDriverGetVersion(int* version) {{ *version = {version}; return 0; }}"


def cublas(major, minor):
    return f"int cublasGetProperty(int which, int* value) {{ *value = which == 0 ? {major} : {minor}; return 0; }}"


def test_an_old_driver_is_named_with_its_remedy(cli, mock_library, folder, monkeypatch):
    mock_library("libcuda.so.1", driver(12020))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
    message = cli("run", "-", "--device", "gpu", stdin="cp print 1", status=1).stderr
    assert "the NVIDIA driver is for CUDA 12.2" in message
    assert "update it" in message


def test_an_old_library_is_named_with_its_remedy(cli, mock_library, folder, monkeypatch):
    mock_library("libcuda.so.1", driver(12020))
    mock_library("libcublas.so.12", cublas(12, 1))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
    info = cli("info").stdout
    assert f"cuBLAS 12.1 in {folder}/libcublas.so.12 is older than 12.4" in info
    assert "'cuda-toolkit[cublas,cusolver,cusparse,nvrtc]==12.*'" in info
