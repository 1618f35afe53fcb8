"""As a guest in the interpreter: threads, Ctrl-C, fork and exit."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import startile
from programs import laplacian, python, random, residual


def test_it_starts_at_first_use_and_then_rests():
    program = """
        import glob, resource, threadpoolctl
        def workers():
            return [name for name in glob.glob("/proc/self/task/*/comm") if "CPU" in open(name).read()]
        def state():
            pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]
            return pools, os.sched_getaffinity(0), os.popen("env | sort").read()
        def wakings():
            before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
            time.sleep(0.2)
            return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before
        before, during = state(), []
        assert before[0] and not workers()
        startile.solve(np.eye(600), np.ones(600))
        startile.cg(np.eye(2), [1, 1], callback=lambda x: during.append(state()))
        assert workers() and during == [before] and state() == before
        assert any(wakings() <= 3 for _ in range(20))
    """
    python(program)


def test_threads_take_turns_and_free_each_others_solvers():
    a, shared = laplacian(40), startile.Solver(laplacian(40))

    def work(seed):
        b, dense = random(1600, seed=seed), random(60, 60, seed=seed)
        own = startile.Solver(a, method="cg")
        own.itself = own  # so that the collector frees it, on any thread and at any time
        assert np.allclose(startile.matmul(dense, dense), dense @ dense)
        assert startile.cg(a, b, callback=lambda x: [[] for _ in range(300)])[1] == 0
        return max(residual(a, solver.solve(b), b) for solver in (own, shared))

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(24))) <= 1e-8


def test_a_long_call_lets_other_threads_run():
    def count():
        while not ended.wait(0.001):
            seen.add(startile._native.progress()[0])

    seen, ended = set(), threading.Event()
    counter = threading.Thread(target=count)
    counter.start()
    try:
        startile.solve(
            laplacian(200), np.ones(40_000), method="cg", preconditioner="none", iterations=1000, tile=20_000
        )
    finally:
        ended.set()
        counter.join()
    assert len(seen) > 5


INTERRUPTIBLE = """
    import signal, threading
    import scipy.sparse.linalg
    from programs import laplacian, random, residual
    def interrupt_soon():
        threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT)).start()
"""


def test_ctrl_c_ends_work_that_would_take_hours_and_the_next_solve_works():
    program = """
    small, large, dense = laplacian(10), laplacian(300), np.ones((30_000, 3_000))
    endless = {"method": "cg", "preconditioner": "none", "iterations": 10**10}
    for work in [
        lambda: startile.solve(small, np.ones(100), **endless),
        lambda: startile.solve(large, np.ones(90_000), **endless),
        lambda: startile.solve(scipy.sparse.linalg.aslinearoperator(small), np.ones(100), **endless),
        lambda: startile.solve(dense[:3000], np.ones(3000), method="qr", iterations=10**10),
        lambda: startile.matmul(dense, dense.T),
    ]:
        interrupt_soon()
        try:
            work()
            sys.exit("it was not interrupted")
        except KeyboardInterrupt:
            assert residual(small, startile.solve(small, np.ones(100)), np.ones(100)) < 1e-8
    """
    python(INTERRUPTIBLE + program)


def test_an_interrupted_solver_solves_again():
    program = """
    a = laplacian(200)
    solver = startile.Solver(a, method="cg", preconditioner="none")
    interrupt_soon()
    try:
        solver.solve(np.ones((40_000, 500)))
        sys.exit("it was not interrupted")
    except KeyboardInterrupt:
        assert residual(a, solver.solve(np.ones(40_000)), np.ones(40_000)) < 1e-8
    """
    python(INTERRUPTIBLE + program)


@pytest.mark.parametrize("ending, code", [("raise", -signal.SIGINT), ("sys.exit(7)", 7)])
def test_exit_does_not_wait_for_a_factorisation(ending, code):
    program = f"""
    a = laplacian(70, 3)
    threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with startile.Runtime():
            startile.solve(a, np.ones(a.shape[0]), method="direct")
    except KeyboardInterrupt:
        {ending}
    """
    assert python(INTERRUPTIBLE + program, code=code).endswith("KeyboardInterrupt\n" if code < 0 else "")


def test_exit_is_quiet_with_solvers_and_daemons_at_work():
    program = """
        import atexit, threading
        from programs import laplacian
        kept = startile.Solver(laplacian(50))
        endless = {"method": "cg", "iterations": 10**10, "progress": lambda *_: started.set()}
        started = threading.Event()
        system = laplacian(50), np.ones(2500)
        for _ in range(2):
            threading.Thread(target=startile.solve, args=system, kwargs=endless, daemon=True).start()
        started.wait()
    """
    late = "import atexit\natexit.register(lambda: print(startile.solve([[4]], [8])))\n"
    assert python(program, prelude=late + "import numpy as np, startile\n") == "[2.]\n"


def test_a_forked_child_solves_or_is_told_why_not():
    program = """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def in_child():
            if os.fork() == 0:
                try:
                    print(startile.solve([[4]], [8]))
                except RuntimeError as error:
                    print(error)
                sys.exit(5)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 5
        in_child()
        solver = startile.Solver([[4]])
        in_child()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(startile.solve, ([[4]], [12])), solver.solve([16]))
    """
    first, second, third = python(program).splitlines()
    assert first == "[2.]" and "forked" in second and "spawn" in second and third == "[3.] [4.]"


@pytest.mark.parametrize(
    "settings, error",
    [
        ({"workers": 0}, ValueError),
        ({"scheduler": "fastest"}, ValueError),
        ({"comm": 3}, TypeError),
        ({"memory": "x"}, ValueError),
    ],
)
def test_a_refused_runtime_leaves_the_default(settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        startile.Runtime(**settings)
    assert startile.solve([[4]], [8]) == 2
