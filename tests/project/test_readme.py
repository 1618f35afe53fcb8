"""The README's commands work as they are written, in their order."""

import os
import re
import subprocess
from pathlib import Path

from conftest import COMMAND, ROOT

README = (ROOT / "README.md").read_text()


def test_the_commands_run(startile):
    os.symlink(Path(COMMAND).parent, "build")
    # The real scripts have built what is being tested, and are running this test.
    os.mkdir("scripts")
    for name, body in {"run": 'exec build/startile "$@"', "test": ":"}.items():
        assert os.access(ROOT / "scripts" / name, os.X_OK)
        Path("scripts", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("scripts", name).chmod(0o755)
    script = "".join(re.findall(r"```sh\n(.*?)```", README, re.DOTALL))
    env = startile.environment()
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=env, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"status +converged", done.stdout) and Path("run1/trace.html").exists()


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    assert all(f"(docs/{page.name})" in README for page in pages[1:])
    for page in pages:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
                assert anchor in anchors, page
