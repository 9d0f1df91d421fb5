import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from processes import Process, children_of, wait_until

import degree

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(60, 4))
Y = X @ [[1], [2], [3], [4]]
FIT = "w = lmCG(X=X, y=y, reg=reg, tol=1e-12, verbose=FALSE)"


def ridge(x, y, reg):
    return np.linalg.solve(x.T @ x + reg * np.eye(x.shape[1]), x.T @ y)


def python(program, **variables):
    """Runs a program in a process of its own."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def java():
    degree.dml(f"x = {RANDOM.random()}")
    [process] = children_of(os.getpid())
    return process


def test_a_script_runs_on_arrays_and_writes_no_file():
    np.testing.assert_allclose(degree.dml(FIT, X=X, y=Y, reg=1e-3, outputs="w"), ridge(X, Y, 1e-3))
    assert not list(Path().iterdir())


def test_another_value_or_size_compiles_nothing():
    Path("fit.dml").write_text(f"X = read($X)\n{FIT}\nwrite(w, $B)\n")
    fit = degree.prepare_dml(Path("fit.dml"), inputs=["X", "y", "reg"], outputs="w")
    np.testing.assert_allclose(fit(X=X, y=Y, reg=0.5), ridge(X, Y, 0.5))
    Path("fit.pickle").write_bytes(pickle.dumps(fit))
    python(
        "import numpy as np, degree\n"
        "inputs = dict(X=np.eye(2), y=np.ones(2), reg=1.0)\n"
        "assert np.allclose(degree.dml('fit.dml', outputs='w', **inputs), 0.5)\n",
        JAVA_HOME="/absent",
    )
    python(
        "import pickle, numpy as np\n"
        "assert np.allclose(pickle.load(open('fit.pickle', 'rb'))(X=np.eye(2), y=np.ones(2), reg=3.0), 0.25)\n",
        JAVA_HOME="/absent",
        XDG_CACHE_HOME="/dev/null",
    )


def test_a_script_that_needs_its_sizes_is_compiled_for_each():
    transform = degree.prepare_dml("[re, im] = fft(A)", ["A"], "re")
    for size in (2, 4):
        np.testing.assert_allclose(transform(A=X[:size, :size]), np.fft.fft2(X[:size, :size]).real)


def test_scalars_keep_their_types_and_text_stays_text():
    given = {"flag": True, "count": 2**60 + 1, "number": np.float32(0.5), "text": '"); stop("°¶x¶\n'}
    assert degree.dml("unused = 1", given, outputs=list(given)) == given
    assert degree.dml("r = count + 1", given, outputs="r") == 2**60 + 2
    assert degree.dml('r = $1 + "," + $on', outputs="r", arguments={"1": Path("a/b"), "on": False}) == "a/b,FALSE"


def test_an_example_that_is_a_double_takes_integers_too():
    half = degree.prepare_dml('r = "" + x', {"x": 0.5}, "r")
    assert (half(x=2), half(x="a")) == ("2.0", "a")


def test_a_string_input_can_name_a_file():
    Path("a.csv").write_text("1,2\n")
    assert degree.dml('s = sum(read(name + ".csv"))', name="a", outputs="s") == 3


def test_lists_go_in_and_come_out():
    script = 'total = sum(as.matrix(L[1])) + as.scalar(D["k"])\nboth = list(L, D)\nnone = list()'
    results = degree.dml(script, L=(X, [1, "a"]), D={"k": 2}, outputs=["total", "both", "none"])
    assert results["total"] == pytest.approx(X.sum() + 2)
    [[matrix, inner], named] = results["both"]
    np.testing.assert_array_equal(matrix, X)
    assert (inner, named, results["none"]) == ([1, "a"], {"k": 2}, [])
    with pytest.raises(TypeError, match="names in a list must be strings"):
        degree.dml("n = length(D)", D={1: 2})


def test_an_input_is_neither_copied_nor_changed():
    runtime = degree.Runtime(device="cpu")
    large = np.ones((1000, 1000))
    assert runtime.dml("s = sum(X)", X=large, outputs="s") == 1e6
    assert runtime.statistics()["peakBytes"] < large.nbytes / 10
    assert runtime.dml("X[1, 1] = 5", X=large, outputs="X")[0, 0] == 5
    assert large[0, 0] == 1
    assert scipy.sparse.issparse(runtime.dml("Y = X * 2", X=scipy.sparse.eye(50), outputs="Y"))


def test_an_edited_import_is_seen():
    for factor in (2, 3):
        Path("f.dml").write_text(f"f = function(Double x) return (Double y) {{ y = {factor} * x }}")
        assert degree.dml('source("f.dml") as m\ny = m::f(x)', x=1.0, outputs="y") == factor


def test_mistakes_name_their_cause():
    with pytest.raises(degree.PlanError, match=r"script.dml:2: \[line 2:4\].*Undefined Variable \(Z\)"):
        degree.dml("a = 1\nb = Z", X=X)
    with pytest.raises(degree.PlanError, match="script.dml:2: .*the call gives 1 of 3 arguments"):
        degree.dml("a = 1\n[Y, centre, size] = scale(X)", X=X, outputs="Y")
    with pytest.raises(degree.PlanError, match="never sets the output w"):
        degree.prepare_dml("v = X", {"X": X}, "w")
    with pytest.raises(TypeError, match=r"takes the inputs \['X'\], but it is given \['x'\]"):
        degree.prepare_dml("v = X", ["X"])(x=X)
    with pytest.raises(degree.FileError, match="gone.dml"):
        degree.dml("gone.dml")


def test_plans_pickle_with_their_runtimes_options():
    plan = pickle.loads(pickle.dumps(degree.Plan("cp * A 2 B", "twice")))
    assert (plan.name, plan.inputs) == ("twice", ["A"])
    twice = pickle.loads(pickle.dumps(degree.Runtime(device="cpu", precision="single").prepare(plan, "B")))
    assert twice(A=X).dtype == np.float32
    with pytest.raises(TypeError, match="stream"):
        pickle.dumps(degree.Runtime(device="cpu", stream=0))


def test_a_library_function_has_its_help_and_gives_its_results():
    assert {"kmeans", "lm", "pca"} <= set(dir(degree.lib))
    assert "Number of centroids" in degree.lib.kmeans.__doc__
    assert str(inspect.signature(degree.lib.kmeans)).startswith("(X, k=10, ")
    centres, labels = degree.lib.kmeans(X=np.vstack([X, X + 100]), k=2, seed=1)
    np.testing.assert_allclose(sorted(centres[:, 0]), X[:, 0].mean() + np.array([0, 100]))
    assert len(set(labels[:60, 0])) == 1
    np.testing.assert_allclose(degree.lib.lm(X, Y.tolist(), verbose=False), [[1], [2], [3], [4]], rtol=1e-6)
    assert degree.lib.cor(X, runtime=degree.Runtime(device="cpu", precision="single")).dtype == np.float32
    with pytest.raises(TypeError, match="kmeans: .*'clusters'"):
        degree.lib.kmeans(X, clusters=2)
    assert (degree.lib.sigmoid(0.0), degree.lib.sigmoid(np.zeros(1)).tolist()) == (0.5, [[0.5]])
    assert not hasattr(degree.lib, "kmean")


def test_a_fall_back_to_the_cpu_is_visible():
    warning = python("import degree; degree.run('cp + 1 1 x')", CUDA_VISIBLE_DEVICES="").stderr
    assert "running on the CPU" in warning


def test_the_compiler_opens_no_port_and_starts_again_after_a_crash():
    first = java()
    held = {os.readlink(link) for link in Path(f"/proc/{first.pid}/fd").iterdir()}
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        assert not held & {f"socket:[{line.split()[9]}]" for line in table.read_text().splitlines()[1:]}
    assert java() == first
    os.kill(first.pid, signal.SIGKILL)
    assert java() != first


def test_the_compiler_ends_with_its_parent():
    program = "import degree, os; from processes import *\ndegree.dml('x = 1')\n"
    program += "print(children_of(os.getpid())[0].pid, flush=True); os._exit(0)"
    wait_until(Process(int(python(program, XDG_CACHE_HOME="/dev/null").stdout)).has_ended)


def test_a_plan_does_not_depend_on_what_was_compiled_before():
    script = "f = function(Double x) return (Double y) { y = x + 1 }\nB = multiLogReg(X=X, Y=X) * f(2)\n"
    program = f"from degree._compiler import *\nplan = Script.load({script!r}, {{}}, 'B')"
    program += ".compile({'X': Kind.matrix}, {})[0]\nprint(plan.text)"
    before = "import degree, numpy as np\ndegree.lib.kmeans(np.eye(3), k=2)\ndegree.dml('f = 1')\n"
    alone = python(program, XDG_CACHE_HOME="/dev/null").stdout
    assert python(before + program, XDG_CACHE_HOME="/dev/null").stdout == alone
    degree.prepare_dml(script, {"X": X})
    with pytest.raises(degree.PlanError, match="f.* is undefined"):
        degree.dml("y = f(2)")


def test_threads_and_forks_compile_side_by_side():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda k: degree.dml(f"y = {k} + 0", outputs="y"), range(8))) == list(range(8))
    python(
        "import degree, os\n"
        "degree.prepare_dml('y = 1')\n"
        "if not (child := os.fork()):\n"
        "    os._exit(degree.Runtime(device='cpu').dml('y = 7', outputs='y'))\n"
        "assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7\n"
        "assert degree.dml('y = 8', outputs='y') == 8\n",
        XDG_CACHE_HOME="/dev/null",
        CUDA_VISIBLE_DEVICES="",
    )


def test_ctrl_c_ends_a_compilation(request):
    # A shell's background job ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    busy = java()
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        degree.prepare_dml("x = 1\n" + "x = x + time()\n" * 50000)
    timer.join()
    assert busy.has_ended()
    assert degree.dml("y = 41 + 1", outputs="y") == 42


def test_a_recorded_call_checks_an_edited_script():
    degree.dml("R = list(as.matrix(L[1]) * k, k)", L=[X], k=2, outputs="R", record="run.trace")
    verdicts = [degree.replay("run.trace", with_=text)[0] for text in (None, "R = list(k * as.matrix(L[1]), 2)")]
    assert [result.verdict for result in verdicts] == ["same", "same"]
    [result] = degree.replay("run.trace", with_="R = list(as.matrix(L[1]) * k, 3)")
    assert "the output 'R': item 2: expected 2, got 3" in result.message
