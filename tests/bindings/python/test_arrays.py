"""What goes in and what comes out is as with NumPy."""

import copy
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
import startile
from numpy.testing import assert_allclose, assert_array_equal
from programs import S, convection, python, random

TYPES = [bool, np.int8, np.uint16, np.int64, np.float16, np.float32, float, np.longdouble, np.complex64, complex]
FORMATS = [
    getattr(sp, f"{name}_{kind}") for name in "bsr coo csc csr dia dok lil".split() for kind in ("matrix", "array")
]


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


def unaligned(a):
    moved = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    moved[...] = a
    return moved


def inside(a, order):
    larger = np.full([side + 3 for side in a.shape], np.nan, a.dtype, order)
    part = larger[tuple(slice(1, side + 1) for side in a.shape)]
    part[...] = a
    return part


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "list": np.ndarray.tolist,
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "every other": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "slice of C": lambda a: inside(a, "C"),
    "slice of F": lambda a: inside(a, "F"),
    "objects": lambda a: a.astype(object),
    "unmasked": np.ma.array,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [float, complex])
def test_any_layout_gives_numpys_results_and_stays_as_it_was(layout, dtype):
    a, b, tall = random(7, 7, dtype=dtype), random(7, 3, dtype=dtype), random(7, 4, dtype=dtype)
    definite = a @ a.conj().T
    given = [layout(array) for array in (a, b, b[:, 0], tall, definite, b[:, :1], a[:1])]
    before = copy.deepcopy(given)
    ours_a, ours_b, vector, ours_tall, ours_definite, column, row = given
    for found, expected in [
        (startile.solve(ours_a, ours_b), np.linalg.solve(a, b)),
        (startile.solve(ours_a, vector, method="gmres", rtol=1e-13, x0=vector), np.linalg.solve(a, b[:, 0])),
        (startile.solve(ours_definite, column, method="cg", rtol=1e-11), np.linalg.solve(definite, b[:, :1])),
        (startile.lstsq(ours_tall, vector), np.linalg.lstsq(tall, b[:, 0], rcond=None)[0]),
        (startile.cholesky(ours_definite), np.linalg.cholesky(definite)),
        (startile.matmul(ours_a, ours_b), a @ b),
        (startile.matmul(vector, ours_tall), b[:, 0] @ tall),
        (startile.matmul(column, row), b[:, :1] @ a[:1]),
    ]:
        assert found.shape == expected.shape
        assert_allclose(found.astype(dtype), expected, atol=1e-9)
    for now, then in zip(given, before):
        assert_array_equal(now, then)


def test_products_have_numpys_types_and_values():
    for left, right in itertools.product(TYPES, repeat=2):
        a, b = (abs(random(3, 5)) * 100).astype(left), (abs(random(5, 2)) * 3).astype(right)
        found, expected = startile.matmul(a, b), a @ b
        assert found.dtype == expected.dtype
        assert_allclose(found, expected, rtol=4 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0)


def test_integers_beyond_double_precision_stay_exact():
    assert startile.matmul([[2**60 + 1, 1]], [3, -1]).tolist() == [3 * 2**60 + 2]
    assert startile.matmul(sp.csr_matrix([[2**60 + 1, 1]]), [3, -1]).tolist() == [3 * 2**60 + 2]
    assert startile.matmul([10**30, Fraction(1, 3)], [1, 3]) == 10**30 + 1


@pytest.mark.parametrize("left", TYPES)
def test_solutions_have_the_promoted_type(left):
    wide = {np.float16: np.float32, np.float32: np.float32, np.complex64: np.complex64, complex: complex}
    for right in TYPES:
        expected = np.result_type(wide.get(left, float), wide.get(right, float))
        a, b = np.array([[1, 1], [0, 1]], left), np.array([1, 1], right)
        for x in startile.solve(a, b), startile.Solver(a).solve(b), startile.gmres(a, b)[0]:
            assert x.dtype == expected
            assert_allclose(x, [0, 1], atol=1e-6)


@pytest.mark.parametrize(
    "left, right", [((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 2)), ((0, 3), (3, 2)), ((2, 0), (0, 2)), ((0,), (0,))]
)
def test_products_have_numpys_shapes(left, right):
    a, b = random(*left), random(*right)
    found = startile.matmul(a, b)
    assert isinstance(found, type(a @ b)) and found.shape == (a @ b).shape
    assert_allclose(found, a @ b)


def test_empty_systems_have_empty_solutions():
    for make in np.asarray, sp.csr_matrix:
        assert startile.solve(make(np.zeros((0, 0))), np.zeros(0)).shape == (0,)
        assert startile.solve(make(S), np.zeros((2, 0))).shape == (2, 0)
        assert startile.lstsq(make(np.zeros((0, 2))), np.zeros(0)).tolist() == [0, 0]
        assert startile.lstsq(make(np.zeros((2, 0))), np.ones(2)).shape == (0,)
    assert startile.cholesky(np.zeros((0, 0))).shape == (0, 0)


@pytest.mark.parametrize("layout", ["C", "F", "every other", "slice of C", "big-endian", "unaligned"])
@pytest.mark.parametrize("make", [np.asarray, sp.csr_matrix])
def test_out_gets_the_product(layout, make):
    a, b = random(5, 4), random(4, 3)
    for dtype in float, np.float32, complex:
        out = LAYOUTS[layout](np.full((5, 3), np.nan, dtype))
        assert startile.matmul(make(a), b, out=out) is out
        assert_allclose(out, a @ b, rtol=1e-6)


def test_out_may_be_a_factor():
    a = random(300, 300)
    expected = a @ a
    assert_allclose(startile.matmul(a, a, out=a), expected, atol=1e-12)


@pytest.mark.parametrize("make", FORMATS)
def test_every_sparse_format_is_taken_and_left_alone(make):
    dense = convection(4).toarray()
    a, b = make(dense), random(16, 2)
    before = pickle.dumps(a)
    assert_allclose(startile.solve(a, b), np.linalg.solve(dense, b))
    assert_allclose(startile.solve(a, a, method="lu"), np.eye(16), atol=1e-12)
    assert_allclose(startile.gmres(a, b[:, 0], rtol=1e-12, M=a.T)[0], np.linalg.solve(dense, b[:, 0]), atol=1e-9)
    assert_allclose(startile.matmul(a, b), dense @ b)
    assert_allclose(startile.matmul(b.T, a), b.T @ dense)
    assert_allclose(startile.matmul(a, a).toarray(), dense @ dense)
    assert pickle.dumps(a) == before


@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_unsorted_read_only_rows_with_duplicates(index):
    a = sp.csr_matrix((2, 2))
    parts = [1.0, 1.5, 0.5, 3, 1], np.array([1, 0, 0, 1, 0], index), np.array([0, 3, 5], index)
    a.data, a.indices, a.indptr = (read_only(np.array(part)) for part in parts)
    assert_allclose(startile.solve(a, np.array([3.0, 0, 4, 0])[::2]), [1, 1])
    assert a.indices.tolist() == [1, 0, 0, 1, 0] and a.data.tolist() == parts[0]


def test_a_sparse_factor_is_not_made_dense():
    assert_array_equal(startile.matmul(2 * sp.identity(10**6), np.ones(10**6)), 2)


@pytest.mark.parametrize("order", "CF")
def test_contiguous_arrays_are_not_copied(order):
    program = f"""
        from programs import random
        def grown(work):
            peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
            open("/proc/self/clear_refs", "w").write("5")
            before = peak()
            work()
            return (peak() - before) / a.nbytes
        a = np.add.outer(random(4000), random(4000), order="{order}")
        np.fill_diagonal(a, 4000)
        symmetric, b = np.add(a, a.T, order="{order}"), random(4000)
        startile.solve(a[:1500, :1500], b[:1500])
        print(grown(lambda: startile.matmul(a, b)), grown(lambda: startile.gmres(a, b)))
        print(grown(lambda: startile.cg(symmetric, b)), grown(lambda: startile.solve(a, b)) - 0.5)  # its factors
    """
    assert max(map(float, python(program).split())) < 0.6


def damaged(make, **parts):
    a = make(np.array(S, float))
    for name, values in parts.items():
        setattr(a, name, np.array(values))
    return a


@pytest.mark.parametrize(
    "a, b, error, words",
    [
        (S, [1, 2, 3], ValueError, r"2 rows, but b has the shape \(3,\)"),
        (S, 1.0, ValueError, "b must have one or two dimensions"),
        ([1, 2], [1, 2], ValueError, "A must have two dimensions"),
        (np.ones((2, 2, 2)), [1, 2], ValueError, "A must have two dimensions"),
        ("a.mtx", [1, 2], TypeError, "A must hold numbers"),
        (None, [1, 2], TypeError, "A must hold numbers, not None"),
        (S, [1, None], TypeError, "b must hold numbers"),
        (S, np.array([1, 2], "M8[s]"), TypeError, "b must hold numbers"),
        (S, np.ma.array([1, 2], mask=[0, 1]), ValueError, "masked"),
        (damaged(sp.csr_matrix, indices=[0, 1, 0, 2**40]), [1, 2], ValueError, "column"),
        (damaged(sp.csr_matrix, indices=[0, -1, 0, 1]), [1, 2], ValueError, "column -1"),
        (damaged(sp.csr_matrix, indptr=[0, 9, 4]), [1, 2], ValueError, "must not fall"),
        (damaged(sp.csr_matrix, data=[1.0]), [1, 2], ValueError, "same size"),
        (damaged(sp.csc_matrix, indices=[0, 1, 0, 2**30]), [1, 2], ValueError, "ind"),
        (damaged(sp.coo_matrix, row=[0, 1, 0, 2**30]), [1, 2], ValueError, "index"),
    ],
)
def test_bad_operands_are_named(a, b, error, words):
    for solve in startile.solve, startile.lstsq, lambda a, b: startile.Solver(a, method="lu").solve(b):
        with pytest.raises(error, match=words if solve is startile.solve else None):
            solve(a, b)
    with pytest.raises((ValueError, TypeError)):
        startile.matmul(a, b) if np.ndim(a) != 1 else startile.cholesky(a)


def test_what_cannot_fit_is_refused():
    with pytest.raises(MemoryError):
        startile.matmul(np.broadcast_to(1.0, (2**24, 1)), np.broadcast_to(1.0, (1, 2**24)))
    with pytest.raises(ValueError, match="a has 2 columns, and b has 3 rows"):
        startile.matmul(S, np.ones(3))
    with pytest.raises(ValueError, match="writeable"):
        startile.matmul(S, S, out=read_only(np.zeros((2, 2))))
    with pytest.raises(TypeError, match="can hold float64"):
        startile.matmul(S, np.ones(2), out=np.zeros(2, int))


@pytest.mark.parametrize(
    "a, status",
    [
        ([[1, 2], [2, 1]], "not_positive_definite"),
        ([[2, 1], [0, 2]], "not_symmetric"),
        ([[0.7, -0.7], [-0.7, 0.7]], "singular"),
    ],
)
def test_cholesky_refuses_an_unfit_matrix(a, status):
    with pytest.raises(np.linalg.LinAlgError) as caught:
        startile.cholesky(a)
    assert caught.value.result.status == status and caught.value.x is None
