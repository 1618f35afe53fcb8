import numpy as np
import pytest
import scipy.sparse as sp

RANDOM = np.random.default_rng(1)
TYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}


def save(name, shape, dtype=np.float64):
    values = RANDOM.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * RANDOM.standard_normal(shape)
    np.save(name, values.astype(dtype))
    return values.astype(dtype)


def assert_product(expected):
    found = np.load("c.npy")
    assert found.shape == expected.shape and found.dtype == expected.dtype
    assert np.linalg.norm(found - expected) <= 20 * np.finfo(expected.dtype).eps * np.linalg.norm(expected)


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", TYPES)
def test_multiplies_what_numpy_wrote(startile, name, ranks):
    a, b = save("a.npy", (70, 45), TYPES[name]), save("b.npy", (45, 33), TYPES[name])
    report = startile.report("gemm", "a.npy", "b.npy", "-o", "c.npy", "--tile", 16, "--check", ranks=ranks)
    assert_product(a @ b)
    assert (report["command"], report["type"], report["tile"], report["ranks"]) == ("gemm", name, 16, ranks)
    assert report["status"] == "ok"
    assert sum(report["implementations"]["gemm"].values()) == 5 * 3 * 3


@pytest.mark.parametrize("algorithm", ["stationary-a", "stationary-b", "stationary-c"])
def test_factors_transposes_and_repeats(startile, algorithm):
    a, b, c0 = save("a.npy", (20, 30), np.complex128), save("b.npy", (10, 20)), save("c0.npy", (30, 10), np.float32)
    options = ["--op-a", "c", "--op-b", "t", "--alpha", "-1.5+2j", "--beta", "-3", "--add", "c0.npy", "--repeat", 2]
    options += ["--algorithm", algorithm, "--tile", 8, "--grid", "1x3", "--check"]
    report = startile.report("gemm", "a.npy", "b.npy", "-o", "c.npy", *options, ranks=3)
    assert_product((-1.5 + 2j) * a.conj().T @ b.T - 3 * c0.astype(float))
    assert report["algorithm"] == algorithm
    assert report["seconds_min"] <= report["seconds"] <= report["seconds_max"]


def test_reports_the_classical_rate(startile):
    report = startile.report("gemm", "random:30x20", "random:20x10")
    assert report["gflops"] * report["seconds"] * 1e9 == pytest.approx(2 * 30 * 20 * 10 - 30 * 10)
    assert report["load_seconds"] > 0 and report["setup_seconds"] == 0 and report["save_seconds"] == 0


def test_vectors_behave_as_in_numpy(startile):
    a, v = save("a.npy", (6, 6)), save("v.npy", 6)
    startile.run("gemm", "a.npy", "v.npy", "-o", "c.npy")
    assert_product(a @ v)
    startile.run("gemm", "v.npy", "a.npy", "-o", "c.npy")
    assert_product(v @ a)


def test_an_empty_sum_scales_the_added_matrix(startile):
    np.save("c0.npy", np.ones((2, 2)))
    startile.run("gemm", "random:2x0", "random:0x2", "--add", "c0.npy", "--beta", 3, "-o", "c.npy", "--check")
    assert_product(np.full((2, 2), 3.0))


def test_beta_zero_ignores_nan(startile):
    a = save("a.npy", (9, 9))
    np.save("c0.npy", np.full((9, 9), np.nan))
    startile.run("gemm", "a.npy", "a.npy", "--add", "c0.npy", "--beta", 0, "--tile", 4, "-o", "c.npy", "--check")
    assert_product(a @ a)


def test_nan_and_infinity_pass_through(startile):
    np.save("a.npy", [[np.nan, 1], [np.inf, 1], [1, 1]])
    np.save("b.npy", np.ones((2, 2)))
    startile.run("gemm", "a.npy", "b.npy", "-o", "c.npy", "--check")
    np.testing.assert_array_equal(np.load("c.npy"), [[np.nan] * 2, [np.inf] * 2, [2, 2]])


def test_an_overflow_fails_the_check(startile):
    np.save("a.npy", np.full((2, 2), 1e30, np.float32))
    assert "check" in startile.error("gemm", "a.npy", "a.npy", "-o", "c.npy", "--check", code=3)
    assert startile.report("gemm", "a.npy", "a.npy", "--check", code=3)["status"] == "check_failed"


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_output_may_be_an_input(startile, ranks):
    c = save("c.npy", (2, 2))
    startile.run("gemm", "c.npy", "c.npy", "-o", "c.npy", "--tile", 64, ranks=ranks)
    assert_product(c @ c)


def test_each_generated_operand_differs(startile):
    startile.run("convert", "random:5", "a.npy")
    startile.run("gemm", "random:5", "random:5", "-o", "c.npy")
    a = np.load("a.npy")
    b = np.linalg.solve(a, np.load("c.npy"))
    assert 0 <= b.min() and b.max() < 1 and abs(a - b).min() > 1e-6


@pytest.mark.parametrize("command", [["gemm", "random:150x130", "random:130x9"], ["cg", "spd:150", "random:150x2"]])
def test_files_have_the_same_bits_on_any_ranks(startile, command):
    outputs = set()
    for ranks, workers, scheduler in [(1, 1, "eager"), (1, 3, "dmda"), (2, 2, "random"), (3, 1, "lws"), (4, 1, "ws")]:
        env = {"STARPU_NCPU": str(workers), "STARPU_NCUDA": "0", "STARPU_SCHED": scheduler}
        report = startile.report(*command, "--tile", 40, "-o", "c.npy", ranks=ranks, env=env)
        assert (report["cpu_workers"], report["scheduler"]) == (ranks * workers, scheduler)
        outputs.add(np.load("c.npy").tobytes())
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "m, n, k, levels, options, ranks",
    [
        (64, 64, 64, 2, (), 1),
        (85, 150, 67, 2, ("--op-a=c", "--beta=2j"), 3),
        (50, 33, 99, 1, ("--op-b=t", "--beta=-1"), 4),
        (20, 70, 70, 0, (), 1),
    ],
)
def test_strassen_takes_any_shape_with_seven_products_for_eight(startile, m, n, k, levels, options, ranks):
    random = np.random.default_rng(m)
    a, b, c = (random.integers(-9, 9, (*shape, 2)) @ [1, 1j] for shape in [(m, k), (k, n), (m, n)])
    np.save("a.npy", a.conj().T if "--op-a=c" in options else a)
    np.save("b.npy", b.T if "--op-b=t" in options else b)
    np.save("c.npy", c)
    beta = complex(options[1].split("=")[1]) if options else 0
    job = ("gemm", "a.npy", "b.npy", "--add=c.npy", "--beta=0", "--alpha=3", "--algorithm=strassen", "--tile=16")
    report = startile.report(*job, *options, "--check", "-o", "d.npy", ranks=ranks)
    assert np.array_equal(np.load("d.npy"), 3 * a @ b + beta * c)
    saved = np.prod([size // 16 >> levels for size in (m, n, k)]) * (8**levels - 7**levels)
    assert report["levels"] == levels
    assert sum(report["implementations"]["gemm"].values()) == np.prod([-(-size // 16) for size in (m, n, k)]) - saved


def test_strassen_is_bounded_by_the_largest_entries_and_not_by_each_row(startile):
    random = np.random.default_rng(0)
    a, b = random.standard_normal((2, 128, 128), np.float32)
    a[64:] *= 1e-6
    np.save("a.npy", a)
    np.save("b.npy", b)

    def error(algorithm):
        startile.run("gemm", "a.npy", "b.npy", "--tile=32", "--algorithm", algorithm, "--check", "-o", "c.npy")
        return abs(np.load("c.npy") - a.astype(float) @ b) / np.finfo(np.float32).eps

    by_entry = 128 * abs(a) @ abs(b)
    assert np.all(error("auto") <= by_entry)
    found = error("strassen")
    assert np.any(found > by_entry) and found.max() <= 18**2 * (32**2 + 6 * 32) / 2 * abs(a).max() * abs(b).max()


def test_strassen_leaves_a_thin_product_alone_and_refuses_a_memory_cap(startile):
    report = startile.report("gemm", "random:3000x10", "random:10x3000", "--algorithm=strassen", "--check")
    assert report["levels"] == 0 and report["tile"] > 500
    assert "memory cap" in startile.error("gemm", "random:600", "random:600", "--algorithm=strassen", "--memory=64M")


@pytest.mark.parametrize("scalar", ["f32", "f64", "c64", "c128"])
@pytest.mark.parametrize("m, n, k, ops", [(421, 13, 801, "nn"), (421, 45, 801, "cn"), (50, 2311, 390, "nc")])
def test_the_simd_kernel_is_exact_across_its_blocks(startile, scalar, m, n, k, ops):
    random = np.random.default_rng(n)
    units = [1, 1j] if scalar[0] == "c" else [1, 0]
    a, b, c = (random.integers(-9, 9, (*shape, 2)) @ units for shape in [(m, k), (k, n), (m, n)])
    for name, matrix, op in zip("abc", (a, b, c), ops + "n"):
        np.save(name, matrix.conj().T if op == "c" else matrix)
    options = ("--op-a", ops[0], "--op-b", ops[1], "--alpha=2", "--beta=3", "--type", scalar, "--tile=2400")
    startile.run("gemm", "a.npy", "b.npy", "--add=c.npy", *options, "--impl=gemm=simd", "-o", "d.npy")
    assert np.array_equal(np.load("d.npy"), 2 * a @ b + 3 * c)


@pytest.mark.parametrize("op_a, op_b, ranks", [("n", "n", 1), ("t", "c", 2), ("c", "t", 3)])
def test_a_sparse_first_operand_stays_sparse(startile, op_a, op_b, ranks):
    rng = np.random.default_rng(0)
    a = sp.random(30, 41, 0.2, random_state=rng, format="csr") * (1 + 2j)
    b, c0 = rng.random((41, 3)) * (2 - 1j), rng.random((30, 3))
    stored = {"n": lambda x: x, "t": lambda x: x.T, "c": lambda x: x.conj().T}
    sp.save_npz("a.npz", stored[op_a](a).tocsr())
    np.save("b.npy", stored[op_b](b))
    np.save("c0.npy", c0)
    job = ("gemm", "a.npz", "b.npy", "--op-a", op_a, "--op-b", op_b, "--check", "-o", "c.npy", "--tile", 8)
    for options, expected in [((), a @ b), (("--alpha", "2j", "--add", "c0.npy", "--beta", 3), 2j * (a @ b) + 3 * c0)]:
        assert startile.report(*job, *options, "--repeat", 1, ranks=ranks)["algorithm"] == "sparse"
        np.testing.assert_allclose(np.load("c.npy"), expected, rtol=1e-13)
    assert startile.report(*job, "--algorithm", "stationary-c")["algorithm"] == "stationary-c"
    np.testing.assert_allclose(np.load("c.npy"), a @ b, rtol=1e-13)


def test_a_sparse_operand_may_be_too_large_for_dense_tiles(startile):
    assert startile.report("gemm", "laplace7:100", "random:1000000x2", "--check")["nonzeros"] == 6_940_000


@pytest.mark.parametrize("columns, options", [(40, ()), (2, ("--memory", "1M")), (2, ("--impl", "gemm=reference"))])
def test_a_sparse_operand_is_made_dense_where_that_is_quicker_or_asked_for(startile, columns, options):
    sp.save_npz("a.npz", sp.csr_matrix(np.ones((300, 300))))
    assert "gemm" in startile.report("gemm", "a.npz", f"random:300x{columns}", "--check", *options)["implementations"]
