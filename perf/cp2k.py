#!/usr/bin/env python3
"""Debian's CP2K, unchanged, on two ranks with and without the drop-in for ScaLAPACK: the xTB energy of 512 waters."""

import itertools
import os
import re
import statistics
import subprocess
import time

from harness import BUILD, ROOT, Study, main, scratch, table_row

SIDE = 8  # molecules, 3.2 Å apart
TIME_LIMIT = 900
INPUT = """&GLOBAL
  PROJECT water
  PRINT_LEVEL LOW
  PREFERRED_DIAG_LIBRARY SCALAPACK
&END GLOBAL
&FORCE_EVAL
  &DFT
    &QS
      METHOD xTB
    &END QS
    &SCF
      EPS_SCF 1e-4
      &MIXING
        METHOD DIRECT_P_MIXING
        ALPHA 0.8
      &END MIXING
      &PRINT
        &RESTART OFF
        &END RESTART
      &END PRINT
    &END SCF
  &END DFT
  &SUBSYS
    &CELL
      ABC 40 40 40
      PERIODIC NONE
    &END CELL
    &COORD
{atoms}
    &END COORD
  &END SUBSYS
&END FORCE_EVAL
"""


def write_input() -> None:
    water = ("O", 0.0, 0.0), ("H", 0.757, 0.586), ("H", -0.757, 0.586)
    atoms = [
        f"{element} {3.2 * i + x:.3f} {3.2 * j + (-1) ** (i + k) * y:.3f} {3.2 * k:.3f}"
        for i, j, k in itertools.product(range(SIDE), repeat=3)
        for element, x, y in water
    ]
    (scratch() / "water.inp").write_text(INPUT.format(atoms="\n".join(atoms)))


def run_cp2k(*exports: str) -> tuple[float, str, list[str]]:
    """The seconds of the whole run, the energy, and the drop-in's log."""
    launcher = ["mpirun", "--allow-run-as-root", "--timeout", str(TIME_LIMIT), "-np", "2"]
    command = [*launcher, *(word for each in exports for word in ("-x", each)), "cp2k.psmp", "water.inp"]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    start = time.monotonic()
    done = subprocess.run(
        command, cwd=scratch(), env=env, capture_output=True, text=True, check=True, timeout=TIME_LIMIT + 30
    )
    (energy,) = re.findall(r"ENERGY\| Total.* (\S+)", done.stdout)
    return time.monotonic() - start, energy, re.findall(r"startile: (.*)", done.stderr)


def compare(rounds: int) -> list[str]:
    subprocess.run([ROOT / "scripts" / "install-packages", "cp2k"], check=True)
    write_input()
    preload = f"LD_PRELOAD={BUILD / 'libstartile_scalapack.so'}", "STARTILE_SCALAPACK_LOG=1"
    ways = {
        "ScaLAPACK": (),
        "the drop-in": preload,
        "with a minimum size of 0": (*preload, "STARTILE_SCALAPACK_MIN_SIZE=0"),
    }
    runs = [[run_cp2k(*exports) for exports in ways.values()] for _ in range(rounds)]
    lines = [table_row("CP2K with", "Time", "Energy in hartree", "Calls"), table_row(*["---"] * 4)]
    for name, own in zip(ways, zip(*runs)):
        seconds = statistics.median(run[0] for run in own)
        lines.append(table_row(name, f"{seconds:.1f} s", own[0][1], "; ".join(own[0][2])))
    return lines


if __name__ == "__main__":
    main(__doc__, {"water": lambda: Study(compare)})
