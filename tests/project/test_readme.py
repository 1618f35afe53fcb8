"""The README and the tutorial work as they are written, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

from conftest import COMMAND, ROOT

README = (ROOT / "README.md").read_text()


def run_page(startile, text, languages):
    """Runs the page's blocks of those languages in their order, and returns what they print."""
    os.symlink(Path(COMMAND).parent, "build")
    # The real scripts have built what is being tested, and are running this test.
    os.mkdir("scripts")
    for name, body in {"run": 'exec build/startile "$@"', "test": ":"}.items():
        assert os.access(ROOT / "scripts" / name, os.X_OK)
        Path("scripts", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("scripts", name).chmod(0o755)
    output = ""
    for language, block in re.findall(f"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL):
        command = ["bash", "-ec", block] if language == "sh" else [sys.executable, "-c", block]
        done = subprocess.run(command, capture_output=True, text=True, env=startile.environment(), timeout=200)
        assert done.returncode == 0, block + done.stdout + done.stderr
        output += done.stdout
    return output


def test_the_readmes_commands_run(startile):
    assert re.search(r"status +converged", run_page(startile, README, ["sh"])) and Path("run1/trace.html").exists()


def test_the_tutorial_runs(startile):
    output = run_page(startile, (ROOT / "docs" / "tutorial.md").read_text(), ["sh", "python"])
    assert re.search(r"check +passed", output)
    assert re.search(r"^gemm .* openblas .* simd ", output, re.MULTILINE)


def test_every_status_is_explained():
    statuses = re.findall(r'Status::\w+, "(\w+)"', (ROOT / "tasks/vector/status.cpp").read_text())
    page = (ROOT / "docs" / "statuses.md").read_text()
    assert statuses and [status for status in statuses if f"| `{status}` |" not in page] == []


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert all(f"(docs/{page.name})" in README for page in pages[1:])
    for page in pages:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
                assert anchor in anchors, page
