"""scripts/build-starpu stops when one of its changes does not apply."""

import os
import subprocess
import tarfile

import pytest
from conftest import ROOT

# One line for each change to find, in the order of the changes.
PLACES = [
    ("mend_for_cuda_13", "src/drivers/cuda/driver_cuda.c", "\tif (props[devid].computeMode == 1)\n"),
    ("mend_for_moving", "src/core/perfmodel/perfmodel.c", "\t_perf_model_add_dir(STARPU_SAMPLING_DIR, 1);\n"),
    ("mend_for_shared_cores", "mpi/src/mpi/starpu_mpi_mpi.c", "\tflag = _starpu_mpi_comm_test_recv();\n"),
    ("mend_for_refused_memory", "src/datawizard/malloc.c", "\t/* Handle count first */\n"),
]


@pytest.mark.parametrize("change, file", [place[:2] for place in PLACES])
def test_a_source_that_differs_stops_the_build(tmp_path, change, file):
    for name, path, text in PLACES:
        (tmp_path / "starpu" / path).parent.mkdir(parents=True)
        # The last change is in two places, of which this source has only one.
        (tmp_path / "starpu" / path).write_text("other\n" if name == change != PLACES[-1][0] else text)
    with tarfile.open(tmp_path / "starpu.tar", "w") as archive:
        archive.add(tmp_path / "starpu", "starpu")
    done = subprocess.run(
        [ROOT / "scripts" / "build-starpu", tmp_path / "starpu.tar"],
        env=os.environ | {"STARTILE_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1 and f"{change} does not apply to {file}" in done.stderr
    assert done.stdout == "" and not list(tmp_path.glob("cache/*/complete"))
