"""Which calls it takes, and how it behaves inside a program."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from drop_in import LIBRARY, SCALAPACK, Host

pytestmark = pytest.mark.usefixtures("startile")
UNBOUND = "--bind-to", "none"


@pytest.mark.parametrize("size, calls", [(None, (0, 3)), ("40", (2, 1)), ("41", (1, 2)), ("many", (0, 3))])
def test_all_ranks_follow_the_first_ones_minimum_size(size, calls):
    host = Host()
    done = host.run("sizes", 3, 40, 100, ranks=2, env={"STARTILE_SCALAPACK_MIN_SIZE": size})
    assert host.calls == {"pdgemm": calls}
    assert done.stdout.count(f"loaded: {calls[0] > 0}") == 2
    assert done.stderr.count("must be a whole number from 0, not 'many'") == (size == "many")


def test_by_default_it_starts_once_enough_large_calls_have_gone_by():
    """With a factor of 0, they take no time."""
    host = Host()
    host.run("empty_products", 2048, 25, ranks=2, env={"STARTILE_SCALAPACK_MIN_SIZE": None})
    assert host.calls == {"pdgemm": (5, 20 + 25)}


def test_by_default_a_solve_is_left_to_a_grid_on_which_scalapack_is_fast():
    for grid_rows, calls in (1, (1, 0)), (2, (0, 1)):
        host = Host()
        host.run("empty_solve", grid_rows, ranks=2, env={"STARTILE_SCALAPACK_MIN_SIZE": None})
        assert host.calls == {"pztrsm": calls}


def test_it_is_silent_without_the_log():
    assert Host().run("sizes", 3, env={"STARTILE_SCALAPACK_LOG": None}).stderr == ""


def test_a_call_goes_on_if_one_rank_has_no_room_for_a_copy():
    host = Host()
    assert host.run("short_of_memory", ranks=2).stderr.count("calls go on to ScaLAPACK: not enough memory") == 1
    assert host.calls == {"pdpotrf": (2, 1)}


def test_calls_go_on_if_starpu_cannot_start():
    host = Host()
    assert host.run("sizes", 3, 4, ranks=2, env={"STARPU_SCHED": "nil"}).stderr.count("unknown scheduler") == 1
    assert host.calls == {"pdgemm": (0, 2)}


def test_grids_on_separate_ranks_take_turns_with_one_on_all():
    host = Host()
    host.run("two_grids", ranks=4)
    assert host.calls == {"pdgemm": (4, 0)}


def test_communicators_never_run_out():
    host = Host()
    host.run("cycles", 40_000)
    assert host.calls == {"pdgemm": (40_000, 0)}


@pytest.mark.parametrize("ranks, env", [(1, {}), (2, {"OMP_PROC_BIND": "true"})])
def test_it_keeps_to_its_core_sleeps_between_calls_and_ends_with_mpi(ranks, env):
    launch = UNBOUND if env else ()
    workers = Host(launch=launch).run("guest", ranks=ranks, env=env).stdout.split()
    assert workers == ["1"] if ranks == 1 else sum(map(int, workers)) <= max(2, os.cpu_count())


def test_ranks_outside_the_grid_keep_their_share_of_the_cores():
    ranks = os.cpu_count() if os.cpu_count() <= 4 else pytest.skip("it starts a rank for each core")
    assert Host(launch=UNBOUND).run("guest_alone", ranks=ranks).stdout.split() == ["1"] * ranks


def test_a_program_may_end_without_finalising_mpi():
    host = Host()
    host.run("without_finalize", code=5)
    assert host.calls == {"pdgemm": (1, 0)}


def fortran_host(*libraries):
    flags = "-std=f2008", "-Wall", "-Wextra", "-Werror", "-fopenmp", "-ffpe-trap=invalid,zero,overflow"
    link = "-Wl,--no-as-needed", *libraries, SCALAPACK, f"-Wl,-rpath,{LIBRARY.parent}"
    subprocess.run(
        ["mpif90", *flags, Path(__file__).with_name("host.f90"), *link, "-o", "host"], check=True, timeout=60
    )
    return Host("./host", preload=() if libraries else (LIBRARY,), launch=UNBOUND)


@pytest.mark.parametrize(
    "libraries, arguments",
    [((), ()), ((LIBRARY,), ("funneled",)), (("-lmpi", LIBRARY), ())],
    ids=["preloaded", "linked", "after MPI"],
)
def test_a_fortran_program_gets_info_on_every_rank(libraries, arguments):
    host = fortran_host(*libraries)
    done = host.run(*arguments, ranks=2, env={"OMP_NUM_THREADS": "3"})
    assert done.stdout == "2 T 3\n" * 2 and done.stderr == "startile: pdpotrf taken 1 passed 0\n"


def test_without_the_thread_level_it_says_why_calls_go_on():
    host = fortran_host("-lmpi", LIBRARY)
    assert host.run("funneled", ranks=2).stderr.count("without MPI_THREAD_MULTIPLE") == 1
    assert host.calls == {"pdpotrf": (0, 1)}


def test_workers_use_all_the_ranks_cores_when_openmp_binds_the_caller_to_one():
    def threads(**env):
        host.run(env=env)
        return re.findall(r"Name:\t(.*)\nCpus_allowed_list:\t(.*)", Path("threads").read_text())

    host = fortran_host()
    free, bound = threads(), threads(OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert bound[0][1].isdigit()
    assert (
        [each for each in bound if each[0].startswith("CPU")]
        == [each for each in free if each[0].startswith("CPU")]
        != []
    )


def test_it_exports_only_its_routines_and_the_start_of_mpi():
    listed = subprocess.run(["nm", "-D", "--defined-only", LIBRARY], capture_output=True, text=True, check=True).stdout
    names = {line.split()[-1] for line in listed.splitlines()}
    routines = {name for name in names if re.fullmatch(r"p[sdcz][a-z]{4,5}_", name)}
    assert len(routines) == 38 and names - routines == {"MPI_Init", "MPI_Init_thread", "PMPI_Init", "PMPI_Init_thread"}
