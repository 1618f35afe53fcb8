"""Kernels, traces, plots and progress."""

import html
import os
import re
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse.linalg as spla
import startile
from conftest import COMMAND, ROOT
from programs import S, laplacian, python, random

PLUGIN = """
#include <startile/codelets/implementations.hpp>
using namespace startile;
void sevens(const GemmArguments<double>&, In<double>, In<double>, InOut<double> c) { *c = 7; }
STARTILE_PLUGIN { add_implementation("gemm", "sevens", Device::cpu, sevens); }
"""


def test_a_plug_in_that_is_built_against_the_package_can_be_chosen(tmp_path):
    (tmp_path / "mine.cpp").write_text(PLUGIN)
    prefix = startile.get_prefix()
    command = f"mpicxx -std=c++20 -shared -fPIC -I{prefix}/include mine.cpp {prefix}/lib/libstartile.so.* -o mine.so"
    assert os.system(f"cd {tmp_path} && timeout 100 {command}") == 0
    assert startile.kernels()["gemm"]["openblas"] == "cpu" and "sevens" not in startile.kernels()["gemm"]
    with startile.Runtime():
        startile.load_plugin(tmp_path / "mine.so")
        assert "sevens" in startile.kernels()["gemm"]
        startile.select_kernel("gemm", "sevens")
        assert startile.matmul([2.0], [3.0]) == 7
        with pytest.raises(ValueError, match="it has .*sevens"):
            startile.select_kernel("gemm", "eights")
        with pytest.raises(ValueError, match="plug-in"):
            startile.load_plugin(tmp_path / "mine.cpp")
    assert startile.matmul([2.0], [3.0]) == 6


def test_a_trace_is_a_page_once_its_runtime_has_ended(tmp_path):
    with startile.Runtime(trace=tmp_path / '"><b>') as runtime:
        startile.solve(laplacian(10), np.ones(100), method="cg")
        with pytest.raises(RuntimeError, match="only after"):
            runtime.trace
        assert runtime._repr_html_() is None
    assert runtime.trace.summary["tasks"] > 50
    (page,) = re.fullmatch(r'<iframe srcdoc="([^"<>]*)"[^<>]*></iframe>', runtime._repr_html_()).groups()
    assert html.unescape(page) == runtime.trace.page.read_text() and "<b>" not in html.unescape(page)
    with pytest.raises(RuntimeError, match="trace"):
        startile.Trace(tmp_path / "nothing").page


def test_the_plot_has_a_falling_line_for_each_column():
    solver = startile.Solver(laplacian(20), method="cg")
    solver.solve(random(400, 2))
    history = solver.result.history
    lines = ElementTree.fromstring(solver.result.svg()).findall("{*}polyline")
    assert len(lines) == 2 and solver.result.svg() in solver.result._repr_html_()
    for column, line in enumerate(lines):
        across, down = np.array([point.split(",") for point in line.get("points").split()], float).T
        own = history[history["column"] == column]
        assert np.corrcoef(across, own["iteration"])[0, 1] > 0.9999
        assert np.corrcoef(down, np.log(own["relative_residual"]))[0, 1] < -0.9999
    for b in [0, 0], [3, 4]:
        solver = startile.Solver(S)
        solver.solve(b)
        assert "nan" not in solver.result.svg() and "converged, by cholesky" in solver.result._repr_html_()


def test_progress_is_a_line_or_a_function(capsys):
    a, heard = laplacian(10), []
    slow = spla.LinearOperator(a.shape, lambda x: time.sleep(0.04) or a @ x, dtype=float)
    startile.solve(slow, np.ones(100), method="cg", progress=True)
    assert re.fullmatch(r"(\rstartile: solving, .*)+ s, iteration 1\d, residual \S+\n", capsys.readouterr().err)
    solver = startile.Solver(a, method="cg", progress=lambda *state: heard.append(state))
    solver.solve(np.ones(100))
    assert heard == solver.result.history[["iteration", "relative_residual"]].tolist()


def test_the_wheel_uses_a_gpu_where_there_is_one(tmp_path):
    stand_in = ROOT / os.path.dirname(COMMAND) / "tests" / "gpu" / "libstand_in_gpu.so"
    if not stand_in.exists():
        pytest.skip("the stand-in needs a build with CUDA")
    program = """
        from programs import laplacian, random, residual
        a, b = random(100, 100), np.ones(100)
        with startile.Runtime() as runtime:
            assert runtime.cuda_workers == 1
            startile.select_kernel("gemm", "cublas")
            assert np.allclose(startile.matmul(a, a), a @ a)
            time.sleep(0.05)
            assert residual(a, startile.solve(a, b), b) < 1e-10
            assert residual(laplacian(10), startile.cg(laplacian(10), b, callback=id)[0], b) < 1e-5
    """
    python(program, before=["env", f"LD_PRELOAD={stand_in}"], env={"STARPU_PERF_MODEL_DIR": str(tmp_path)})
