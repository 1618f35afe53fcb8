import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND, DEFAULT_GEMM, SAMPLE_PLUGIN as SAMPLE

BUILD = Path(COMMAND).parent
PRODUCT = ("gemm", "random:60", "random:60", "--tile", 10, "--plugin", SAMPLE)
ON_CPUS = {"STARPU_NCUDA": "0"}


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_plugin_computes_the_product(startile, ranks):
    random = np.random.default_rng(1)
    a, b = random.random((9, 7)), random.random((9, 5))
    np.save("a.npy", a)
    np.save("b.npy", b)
    shutil.copy(SAMPLE, "mine.so")
    options = ("--op-a", "t", "--tile", 4, "--plugin", "mine.so", "--impl", "gemm=slow", "-o", "c.npy")
    report = startile.report("gemm", "a.npy", "b.npy", *options, ranks=ranks)
    assert report["implementations"]["gemm"] == {"slow": 12}
    np.testing.assert_allclose(np.load("c.npy"), a.T @ b, rtol=1e-14)


def test_loading_a_plugin_even_twice_changes_no_default(startile):
    report = startile.report(*PRODUCT, "--plugin", SAMPLE, env=ON_CPUS)
    assert report["implementations"]["gemm"] == {DEFAULT_GEMM: 216}


def test_auto_tries_each_and_then_prefers_the_faster(startile, tmp_path):
    env = ON_CPUS | {"STARPU_PERF_MODEL_DIR": str(tmp_path / "models")}
    first, second = (startile.report(*PRODUCT, "--impl", "gemm=auto", "--check", env=env) for _ in range(2))
    assert first["scheduler"] == "dmdas"
    assert set(first["implementations"]["gemm"]) == {"openblas", "simd", "slow"}
    assert sum(first["implementations"]["gemm"].values()) == 216
    assert second["implementations"]["gemm"].get("slow", 0) < 26


def test_auto_warns_under_a_scheduler_without_models(startile):
    done = startile.run(*PRODUCT, "--impl", "gemm=auto", env=ON_CPUS | {"STARPU_SCHED": "eager"})
    assert "scheduler eager does not compare implementations" in done.stderr
    assert f"gemm={DEFAULT_GEMM} 216" in done.stdout


@pytest.mark.parametrize(
    "options, fault, expected",
    [
        (("--plugin", BUILD / "tests" / "libsmaple.so"), "", "has 'libfuture_plugin.so', 'libsample_plugin.so'"),
        (("--plugin", "nowhere.so"), "", "there is no plug-in nowhere.so; the folder . has no .so file"),
        (("--plugin", __file__), "", "cannot load the plug-in"),
        (("--plugin", BUILD / "libstartile.so"), "", "is no plug-in"),
        (("--plugin", BUILD / "tests" / "libfuture_plugin.so"), "", "version 99 of the plug-in interface, and this"),
        (("--impl", "gemm=fast"), "", "slow, reference"),
        (("--impl", "gemm=slow", "--type", "f32"), "", "gemm=slow has no kernel for f32; it has f64"),
        ((), "codelet", "there is no codelet 'gem'; there are"),
        ((), "signature", "symv=slow does not have that codelet's signature"),
    ],
)
def test_a_wrong_plugin_or_name_says_what_exists(startile, options, fault, expected):
    assert expected in startile.error(*PRODUCT, *options, env={"SAMPLE_FAULT": fault})


def test_what_a_kernel_throws_ends_every_rank(startile):
    options = ("--plugin", SAMPLE, "--impl", "symv=throws", "--tile", 40)
    assert "no licence" in startile.error("cg", "spd:100", *options, ranks=2, code=1, env={"SAMPLE_FAULT": "kernels"})


def test_verify_rates_the_right_implementations_and_names_the_wrong(startile):
    done = startile.run("info", "--verify", "--plugin", SAMPLE, "--json", code=3, env={"SAMPLE_FAULT": "kernels"})
    report = json.loads(done.stdout)
    rows = {(row["codelet"], row["implementation"]): row for row in report["verification"]}
    assert set(rows) == {(codelet, name) for codelet, names in report["codelets"].items() for name in names}
    failed = {key for key, row in rows.items() if row["status"] == "failed"}
    assert failed == {("gemm", "reads_c"), ("gemm", "no_ld"), ("gemm", "sloppy"), ("symv", "throws")}
    assert all(f"{codelet}={name} is wrong" in done.stderr for codelet, name in failed)
    assert "no licence" in done.stderr
    assert rows["gemm", "slow"]["gflops"] == pytest.approx(2 * 384**3 / rows["gemm", "slow"]["seconds"] / 1e9)
    assert rows["spmv", "simd"]["bytes_per_second"] > 0
