"""Real runs, spoiled on purpose. perf/tracing.py measures what following the advice gains."""

import os
import shutil
import sys

import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "perf"))
from spoiled import ATTEMPTS, HEALTHY, SPOILED  # noqa: E402

# One run of each kind, unless all are asked for.
NAMES = SPOILED if os.environ.get("STARTILE_TEST_FULL") else {SPOILED[n][0]: n for n in reversed(SPOILED)}.values()


def findings_of(startile, run):
    env = {"STARPU_PERF_MODEL_DIR": "models", "STARPU_NCUDA": "0", "STARPU_NCPU": str(2 // run.ranks)}
    startile.run(*run.arguments(), "--trace", "run", ranks=run.ranks, env=env | run.variables)
    findings = startile.report("trace", "run", "--convert", "no")["findings"]
    assert [found["seconds"] for found in findings] == sorted((found["seconds"] for found in findings), reverse=True)
    return {found["kind"]: found for found in findings}


@pytest.mark.parametrize("name", list(NAMES))
def test_a_spoiled_run_has_its_finding_and_the_advice_removes_it(startile, name):
    kind, run = SPOILED[name]
    for _ in range(ATTEMPTS):
        shutil.rmtree("models", ignore_errors=True)
        if finding := findings_of(startile, run).get(kind):
            break
    assert finding and finding["evidence"] and finding["option"] in finding["advice"]
    advised = run.following(finding["option"])
    assert any(kind not in findings_of(startile, advised) for _ in range(ATTEMPTS))


@pytest.mark.parametrize("run", HEALTHY, ids=lambda run: f"{run.command} on {run.ranks}")
def test_a_healthy_run_has_none(startile, run):
    assert any(findings_of(startile, run) == {} for _ in range(ATTEMPTS))
