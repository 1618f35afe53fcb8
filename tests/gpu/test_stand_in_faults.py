"""The stand-in shows the mistakes that it is there to show."""

import signal

import pytest
from stand_in import FOLDER, OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]


@pytest.mark.parametrize(
    "deed, message",
    [
        ("leak", "a leak of device allocations: 1"),
        ("overrun", "an overrun: 40 bytes from byte 0 of an allocation of 32"),
        ("unsent", "an address in main memory"),
        ("freed", "memory that is not allocated"),
        ("mode", "does not match the pointer mode"),
    ],
)
def test_a_mistake_ends_the_run(deed, message):
    assert message in OnStandIn(FOLDER / "cuda_host").run(deed, code=70).stderr


def test_the_host_cannot_read_device_memory():
    assert OnStandIn(FOLDER / "cuda_host").run("dereference", code=-signal.SIGSEGV).stdout == ""


@pytest.mark.parametrize(
    "deed, printed",
    [
        ("fresh", "1"),  # new memory is NaN
        ("early", "1 2"),  # the old value before the wait, and the new one after it
        ("ld", "7"),  # CUBLAS_STATUS_INVALID_VALUE
        ("info", "3 -4 0 2 "),  # CUSOLVER_STATUS_INVALID_VALUE for the fourth argument; then success, and pivot 2
    ],
)
def test_calls_answer_as_documented(deed, printed):
    assert OnStandIn(FOLDER / "cuda_host").run(deed).stdout == printed
