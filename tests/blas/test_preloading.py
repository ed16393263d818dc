"""libcofem_blas.so in unmodified programs, on the emulated back end."""
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from common import ROOT, dense

BUILD = Path(os.environ.get("COFEM_BUILD", ROOT / "build"))
LIBRARY, EMULATED = BUILD / dense.LIBRARY, BUILD / "tests/backend/emulation/libcofem_emulated.so"
SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
SPLIT = {"COFEM_BLAS_SHARE": 0.6, "COFEM_BLAS_TILE": 16}
PRODUCT = """
import os, sys, numpy as np
def multiply(n=300):
    a = np.arange(n * n).reshape(n, n) % 7
    assert (a.astype(float) @ a.astype(float)[::-1].copy() @ np.ones(n) == a @ a[::-1].sum(axis=1)).all()
"""


def run(folder, *command, text="", library=LIBRARY, **variables):
    """Returns the finished process, and the reports."""
    report = folder / "report.json"
    report.write_text("")
    settings = {"LD_PRELOAD": library, "COFEM_BLAS_BACKEND": EMULATED, "COFEM_BLAS_REPORT": report.name} | variables
    done = subprocess.run(list(map(str, command)), cwd=folder, input=text, capture_output=True, text=True, timeout=100,
                          env=os.environ | {name: str(value) for name, value in settings.items()})
    assert done.returncode == 0, done.stdout + done.stderr
    return done, [json.loads(line) for line in report.read_text().splitlines()]


def python(folder, script, **variables):
    return run(folder, sys.executable, "-c", PRODUCT + script, **variables)


def reference_program(name):
    if not (SYSTEM / name).exists():
        pytest.skip("libblas-test or liblapack-test is not installed")
    return SYSTEM / name


def only(routines, text):
    """A tester's input, without the routines that the library leaves alone."""
    return re.sub(rf"^(?!(?:cblas_)?(?:{routines}) )(\w+ +)T PUT F", r"\1F PUT F", text, flags=re.M | re.I)


@pytest.mark.parametrize("host", ["", "blas"], ids=["the system's BLAS", "the reference BLAS"])
def test_reference_tests_of_the_blas(tmp_path, host):
    """They also check that bad arguments reach XERBLA, and that nothing else is written."""
    program = reference_program("blas/xblat3d")
    _, [report] = run(tmp_path, program, text=only("dgemm|dtrsm|dsyrk", (SYSTEM / "blas/dblat3.in").read_text()),
                      LD_LIBRARY_PATH=SYSTEM / host, COFEM_BLAS_SHARE=0.6, COFEM_BLAS_TILE=2)
    verdict = (tmp_path / "dblat3.out").read_text()
    assert verdict.count("PASSED THE COMPUTATIONAL TESTS") == verdict.count("PASSED THE TESTS OF ERROR-EXITS") == 3
    assert "FAIL" not in verdict and report["device_flops"] > 0.3 * report["flops"]


def test_reference_tests_of_cblas(tmp_path):
    """The tester needs a variable that only the reference CBLAS defines."""
    program = reference_program("blas/xdcblat3")
    done, [report] = run(tmp_path, program, LD_LIBRARY_PATH=SYSTEM / "blas", COFEM_BLAS_SHARE=0.6,
                         text=only("dgemm|dtrsm|dsyrk", (SYSTEM / "blas/din3").read_text()), COFEM_BLAS_TILE=2)
    assert [done.stdout.count(f"PASSED THE {tests}") for tests in ("COLUMN-MAJOR", "ROW-MAJOR", "TESTS OF")] == [3] * 3
    assert "FAIL" not in done.stdout and report["device_flops"] > 0.3 * report["flops"]


def test_reference_tests_of_lapack(tmp_path):
    """General and definite matrices, among them singular and badly scaled ones, and the error exits."""
    lines = ["title", 4, "0 1 5 23", 4, "0 1 5 23", 1, 3, 1, 1, 1, 1, 50, 30.0, "T", "T", "T", "DGE 11", "DPO 9"]
    done, [report] = run(tmp_path, reference_program("lapack/xlintstd"), text="".join(f"{line}\n" for line in lines),
                         LD_LIBRARY_PATH=f"{SYSTEM}/lapack:{SYSTEM}/blas", COFEM_BLAS_SHARE=0.6, COFEM_BLAS_TILE=7)
    assert done.stdout.count("passed the threshold") == done.stdout.count("passed the tests of the error exits") == 4
    assert "fail" not in done.stdout and report["device_flops"] > 0.3 * report["flops"]


@pytest.mark.parametrize("ranks", [1, 4])
def test_hpl(tmp_path, ranks):
    """The ranks spread over two devices."""
    hpcc, mpiexec = dense.find_hpcc(), shutil.which(os.environ.get("MPIEXEC", "mpiexec"))
    if not hpcc or not Path(hpcc).parent.samefile(Path(mpiexec).parent):
        pytest.skip("hpcc is not installed beside mpiexec")
    bench = dense.Bench(BUILD, tmp_path,
                        lambda *words: subprocess.check_output(map(str, words), cwd=tmp_path, text=True),
                        lambda ranks: [mpiexec, "-n", ranks], str(EMULATED), 1,
                        ["COFEM_BLAS_SHARE=0.7", "COFEM_BLAS_TILE=48", "COFEM_EMULATED_DEVICES=2"])
    timing = bench.hpl(dense.PRELOADED, ranks, 300, 32)
    assert timing.share("split_flops") > 0.9 and timing.share("device_flops") == pytest.approx(0.7, abs=0.02)
    assert sorted(line["device"] for line in timing.reports) == [0, 0, 1, 1][:ranks]


@pytest.fixture(scope="module")
def numpy_results(tmp_path_factory):
    pytest.importorskip("scipy")
    folder = tmp_path_factory.mktemp("numpy")

    def compute(order, **variables):
        done, reports = run(folder, sys.executable, Path(__file__).with_name("numpy_program.py"), order, "results.npz",
                            **variables)
        return dict(np.load(folder / "results.npz")), done.stderr, reports

    return compute, {order: compute(order, library="")[0] for order in (90, 700)}


def assert_agree(results, expected):
    for name, value in expected.items():
        scale = np.abs(value[np.isfinite(value)]).max()
        np.testing.assert_allclose(results[name], value, rtol=0, atol=1e-10 * scale, err_msg=name)


@pytest.mark.parametrize("order, variables", [(90, SPLIT), (700, {}),
                                              (90, {"COFEM_BLAS_SHARE": 1, "COFEM_EMULATED_MEMORY": 30000})],
                         ids=["fixed share", "measured share", "matrices larger than the memory"])
def test_numpy_agrees_with_the_host(numpy_results, order, variables):
    compute, expected = numpy_results
    results, errors, [report] = compute(order, **variables)
    assert_agree(results, expected[order])
    assert results["singular info"] == order // 3 + 1 and results["indefinite info 0"] == 2 * order // 3 + 1
    assert not errors and report["split_flops"] > 0.8 * report["flops"] and report["backend"] == "cuda-emulated"


def test_a_kernel_fails_in_mid_call(numpy_results):
    compute, expected = numpy_results
    results, errors, [report] = compute(90, COFEM_EMULATED_FAILING_KERNEL=1400, **SPLIT)
    assert_agree(results, expected[90])
    assert errors.count("\n") == 1 and "the GPU has failed" in errors
    assert 0 < report["device_flops"] < 0.4 * report["flops"]


def test_without_a_gpu_the_bits_are_the_hosts(numpy_results):
    compute, expected = numpy_results
    results, errors, [report] = compute(700, COFEM_EMULATED_DEVICES=0)
    for name, value in expected[700].items():
        np.testing.assert_array_equal(results[name], value, err_msg=name)
    assert errors.count("\n") == 1 and "no usable GPU" in errors and report["device_flops"] == 0 < report["flops"]


@pytest.mark.parametrize("name, value, reason", [
    ("COFEM_EMULATED_DRIVER_ONLY", 1, "cuBLAS cannot be loaded"), ("COFEM_EMULATED_MEMORY", 5000, "out of memory"),
    ("COFEM_EMULATED_FAILING_ALLOCATION", 3, "out of memory"), ("COFEM_BLAS_BACKEND", "gpu", "no such back end"),
    ("COFEM_BLAS_SHARE", "0,5", "COFEM_BLAS_SHARE must be a number from 0 to 1"), ("COFEM_BLAS_BACKEND", "cpu", "")])
def test_one_line_says_why_the_host_works_alone(tmp_path, name, value, reason):
    done, [report] = python(tmp_path, "multiply(); multiply()", **{name: value})
    assert reason in done.stderr and done.stderr.count("\n") == bool(reason)
    assert (report["flops"], report["device_flops"]) == pytest.approx((4 * 300 ** 3, 0), rel=1e-3)


def test_small_calls_leave_the_driver_alone(tmp_path):
    done, _ = python(tmp_path, "multiply(200); assert 'emulated' not in open('/proc/self/maps').read()")
    assert not done.stderr


def test_auto_works_while_the_driver_starts(tmp_path):
    """The module lies beside the library, whose relative path outlives a change of directory."""
    shutil.copy(LIBRARY, tmp_path)
    (tmp_path / "libcofem_cuda.so").symlink_to(EMULATED)
    script = """
import ctypes, time
os.chdir("/")
multiply()
open(os.environ["COFEM_EMULATED_DRIVER_AWAITS"], "w").close()
module = ctypes.CDLL(sys.argv[1]).CofemEmulatedCounters
module.restype = ctypes.POINTER(ctypes.c_uint64)
while not module()[0]:
    multiply()
"""
    done, [report] = run(tmp_path, sys.executable, "-c", PRODUCT + script, EMULATED, library=f"./{LIBRARY.name}",
                         COFEM_BLAS_BACKEND="", COFEM_EMULATED_DEVICES=1, COFEM_EMULATED_DRIVER_AWAITS=tmp_path / "go")
    assert not done.stderr and 0 < report["split_flops"] < report["flops"]


def test_threads_and_forks(tmp_path):
    """The first child has a device of its own. The others are forked while threads are in calls, as at the exit."""
    done, reports = python(tmp_path, """
import threading
def fork():
    if not (child := os.fork()):
        multiply(60)
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
def work():
    while True:
        multiply(60)
fork()
multiply(60)
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(3):
    fork()
""", PYTHONWARNINGS="ignore", **SPLIT)
    assert [report["device_flops"] > 0 for report in reports] == [True, False, False, False, True]
    assert done.stderr.count("forked after its parent") == done.stderr.count("\n") == 3


@pytest.mark.parametrize("ending", ["os.fork() or os._exit(0); libc.system(check)",
                                    "libc.__cxa_atexit(libc.system, check, None)"], ids=["fork", "exit"])
def test_what_waits_while_the_driver_starts(tmp_path, ending):
    """Else a child may find the dynamic loader at work, and the latest exit handlers, CUDA's, would run too early."""
    shutil.copy(LIBRARY, tmp_path)
    (tmp_path / "libcofem_cuda.so").symlink_to(EMULATED)
    done, _ = python(tmp_path, """
import ctypes, time
libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
check = ctypes.c_void_p(libc.strdup(b"ls go"))
multiply()
time.sleep(0.1)
os.system("(sleep 0.3; touch go) &")
""" + ending, library=f"./{LIBRARY.name}", COFEM_BLAS_BACKEND="", COFEM_EMULATED_DEVICES=1,
                     COFEM_EMULATED_DRIVER_AWAITS="go")
    assert done.stdout == "go\n"


def test_numpy_warns_of_an_overflow_on_the_device(tmp_path):
    done, _ = python(tmp_path, "a = np.ones((50, 50)); a[-1] = 1e200; a @ a.T.copy()", COFEM_BLAS_SHARE=1)
    assert "overflow encountered in matmul" in done.stderr


def test_libraries_with_64_bit_integers(tmp_path):
    """All are loaded locally, beside NumPy's BLAS. One has the same names as that."""
    libraries = sorted(map(str, BUILD.glob("tests/blas/libwide_*.so")))
    done, [report] = python(tmp_path, f"""
import ctypes
for path in {libraries}:
    multiply(40)
    solve = ctypes.CDLL(path).SolveForKnownMatrix
    solve.restype = ctypes.c_double
    print(solve())
""", **SPLIT)
    assert [float(error) < 1e-9 for error in done.stdout.split()] == [True] * 3
    assert report["device_flops"] > 0.5 * report["flops"]


def test_linking(tmp_path):
    """The linker may drop the BLAS, since the library has all that the program calls."""
    subprocess.run(["cc", ROOT / "benchmarks/dgemm.c", f"-L{BUILD}", f"-Wl,-rpath,{BUILD},--as-needed", "-lcofem_blas",
                    "-lblas", "-lm"], cwd=tmp_path, check=True)
    done, [report] = run(tmp_path, "./a.out", 50, 1, library="", **SPLIT)
    assert json.loads(done.stdout)["error"] < 1e-14 and report["device_flops"] == 0.6 * report["flops"]


def test_it_stands_alone():
    output = partial(subprocess.check_output, text=True)
    assert not re.search("petsc|mpi|cuda|blas.so.3|openblas", output(["ldd", LIBRARY]).replace(str(BUILD), ""))
    names = set(output(["nm", "-D", "--defined-only", "--just-symbols", LIBRARY]).split())
    level3 = ["dgemm", "dsyrk", "dtrsm"]
    plain = [f"{name}_" for name in level3 + ["dgetrf", "dgesv", "dpotrf"]] + [f"cblas_{name}" for name in level3]
    assert names == {prefix + name + suffix for prefix in ("", "scipy_") for name in plain for suffix in ("", "64_")}
