import json
import resource
import subprocess

import pytest

METHODS = ["starpu", "two_sided", "one_sided"]
NO_GPU = {"STARPU_NCUDA": "0"}
QUICK = ["bandwidth", "--repeat", 3]


def statuses(report):
    return {(record["method"], record["status"]) for record in report["latencies"] + report["rates"]}


def test_every_method_is_timed_at_every_size(startile):
    report = startile.report(*QUICK, "--sizes", "0.5MiB,1000,128k..300KB,256K", ranks=2, env=NO_GPU)
    assert (report["status"], report["peer"], report["nodes"], report["repeat"]) == ("ok", 1, 1, 3)
    assert [record["method"] for record in report["latencies"]] == METHODS
    assert [(record["bytes"], record["method"]) for record in report["rates"]] == [
        (size, method) for size in (1000, 128 << 10, 256 << 10, 512 << 10) for method in METHODS
    ]
    assert statuses(report) == {(method, "ok") for method in METHODS}
    for record in report["rates"]:
        assert 0 < record["seconds_min"] <= record["seconds"] <= record["seconds_max"]
        assert record["gigabytes_per_second"] == pytest.approx(record["bytes"] / record["seconds"] / 1e9)


def test_starpu_sends_the_vector_in_every_run(startile):
    done = startile.run(*QUICK, "--sizes", "1M", ranks=2, env=NO_GPU | {"STARPU_MPI_STATS": "1"})
    warm_up_and_runs, latency_hops = 4 << 20, 4 * 10 * 8
    assert f"[0] TOTAL:\t{warm_up_and_runs + latency_hops}" in done.stderr


def test_other_ranks_stand_by(startile):
    lines = startile.run(*QUICK, "--sizes", "64K", "--peer", 2, ranks=3, env=NO_GPU).stdout.splitlines()
    assert "rank 2" in lines[0]
    assert [(line.split()[0], line.count(" us"), line.count("GB/s")) for line in lines[3:]] == [
        ("latency", 3, 0),
        ("64", 0, 3),
        ("status", 0, 0),
    ]


def test_a_wrong_sum_fails_and_has_no_figure(startile):
    env = NO_GPU | {"STARPU_DISABLE_KERNELS": "1"}
    done = startile.run(*QUICK, "--sizes", "1K", "--json", ranks=2, env=env, code=3)
    report = json.loads(done.stdout)
    assert statuses(report) == {("starpu", "check_failed"), ("two_sided", "ok"), ("one_sided", "ok")}
    assert (report["status"], report["rates"][0]["seconds"]) == ("check_failed", None)
    assert done.stderr.count("StarPU-MPI gave wrong values") == 1


@pytest.mark.parametrize(
    "env, cause",
    [({"OMPI_MCA_osc": "^sm,rdma,ucx,pt2pt"}, "window"), ({"OMPI_MCA_osc_sm_backing_directory": "/proc"}, "free")],
)
def test_the_rest_is_measured_without_a_window(startile, env, cause):
    if "HYDRA" in subprocess.check_output([startile.command(ranks=2)[0], "--version"], text=True, timeout=20):
        pytest.skip("only Open MPI can be told to make no window")
    report = startile.report(*QUICK, "--sizes", "1K", ranks=2, env=NO_GPU | env)
    assert statuses(report) == {("starpu", "ok"), ("two_sided", "ok"), ("one_sided", "unavailable")}
    assert cause in report["rates"][2]["message"]


def test_one_rank_measures_its_gpu(startile):
    if startile.report("info")["cuda_workers"] == 0:
        pytest.skip("there is no GPU")
    report = startile.report(*QUICK, "--sizes", "1M")
    assert [(record["link"], record["method"], record["status"]) for record in report["rates"]] == [
        (link, method, "ok") for method in ("starpu", "cuda") for link in ("to_gpu", "from_gpu")
    ]


@pytest.mark.parametrize(
    "options, cause",
    [
        ([], "mpirun -np 2"),
        (["--peer", 1], "the last rank is 0"),
        (["--sizes", "1M,"], "not ''"),
        (["--sizes", "1X"], "'1X'"),
        (["--sizes", "1.2.3M"], "'1.2.3M'"),
        (["--sizes=-8"], "'-8'"),
        (["--sizes", "99999999T"], "such as"),
        (["--sizes", "0"], "positive multiple of 8"),
        (["--sizes", "12"], "positive multiple of 8"),
        (["--sizes", "1M..2G"], "less than 2G"),
        (["--sizes", "4M..1M"], "ends below"),
    ],
)
def test_a_wrong_call_gets_one_message(startile, options, cause):
    assert cause in startile.error("bandwidth", *options, env=NO_GPU)


def test_vectors_that_cannot_fit_are_refused(startile):
    limits = {resource.RLIMIT_AS: 4 << 30}
    message = startile.error("bandwidth", "--sizes", "1K,2040M", ranks=2, code=1, limits=limits, env=NO_GPU)
    assert "vectors of 2040 MiB needs 4.0 GiB" in message
