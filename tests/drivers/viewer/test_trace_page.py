"""trace.html in headless Chromium. Without it these tests are skipped, unless STARTILE_TEST_BROWSER is set."""

import os
import re
import shutil
from pathlib import Path

import pytest
from browser import Browser, find_chromium
from traces import facts, task, write_small_trace, write_trace


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not find_chromium():
        give_up = pytest.fail if os.environ.get("STARTILE_TEST_BROWSER") else pytest.skip
        give_up("there is no Chromium; run scripts/install-packages browser")
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


class Page:
    """A place in the chart is a share of the time in view, and a lane's label."""

    def __init__(self, browser, startile, folder):
        startile.run("trace", folder)
        browser.open(Path(shutil.move(Path(folder, "trace.html"), "alone.html")))
        self.browser = browser

    def ask(self, selector, question):
        """After the next frame, with the element as `it`."""
        return self.browser.evaluate(
            f"new Promise(requestAnimationFrame).then(() => document.querySelector({selector!r}))"
            f".then(it => {question})"
        )

    def text(self, selector):
        return self.ask(selector, "it.innerText")

    def click(self, selector):
        box = self.ask(selector, "it.getBoundingClientRect().toJSON()")
        self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def in_chart(self, share, lane):
        top = f"lanes.find(lane => lane.label === {lane!r}).top"
        return self.browser.evaluate(f"[Math.round(LABELS_WIDTH + {share} * plotWidth), {top} + laneHeight * 3 / 4]")

    def in_window(self, share, lane):
        x, y = self.in_chart(share, lane)
        return self.ask("#chart", f"[it.offsetLeft + {x}, it.offsetTop + {y}]")

    def tip_at(self, share, lane):
        self.browser.mouse("Moved", *self.in_window(share, lane))
        return self.text("#tip").splitlines()

    def colour_at(self, share, lane):
        pixel = self.ask("#chart", f"[...it.getContext('2d').getImageData(...{self.in_chart(share, lane)}, 1, 1).data]")
        return "rgb({}, {}, {})".format(*pixel)

    def legend_colour(self, row):
        return self.ask(f"#codelets tr:nth-child({row}) button", "getComputedStyle(it).borderLeftColor")


def test_names_stay_text_and_the_controls_work(browser, startile):
    name = "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp;"
    folder = "<b>a folder"
    write_small_trace(folder, name)
    page = Page(browser, startile, folder)
    assert page.text("#title") == browser.evaluate("document.title") == "Startile trace: " + folder
    assert name in page.text("#codelets")
    assert page.text("#shown") == "20.00 ms in view, with 4 tasks and 1 message"
    assert page.tip_at(0.9, "rank 1 CPU 0")[:2] == [name + " (1, 0)", "5.00 ms on rank 1 CPU 0"]
    assert page.ask("img, b", "it === null")
    assert page.tip_at(0.18, "rank 0 RAM to CUDA 0")[0] == "copy of 2.0 KiB"
    assert page.colour_at(0.12, "rank 0 CPU 0") == page.legend_colour(3) != page.colour_at(0.55, "rank 0 CPU 0")

    page.click("#critical")
    assert "with 2 tasks" in page.text("#shown")
    page.click("#codelets tr:nth-child(3) button")
    assert "with 1 task " in page.text("#shown")
    assert browser.errors == []


def test_a_real_run_shows_its_tasks_and_messages(browser, startile):
    startile.run("gemm", "random:64", "random:64", "--tile", 32, "--trace", "run", ranks=2)
    page = Page(browser, startile, "run")
    assert "on 2 ranks" in page.text("#facts") and re.search(r"^gemm\s+8\s", page.text("#codelets"), re.MULTILINE)
    assert page.text("#transfers").count("16.0 KiB") == 2
    assert browser.errors == []


def test_findings_phases_and_the_submitting_thread(browser, startile):
    markup = "<img src=x onerror=alert(1)></script>"
    jobs = [task("0_1", "gemm", 0, 50, 80, SubmitTime=45), task("0_2", "gemm", 0, 80, 200, "0_1", SubmitTime=47)]
    notes = [(0, 0, note) for note in facts(["startile", markup], markup, tile=512)]
    steps = [(0, "phase reading load"), (20, "phase set-up set-up"), (40, "phase submission solve")]
    steps += [(46, f"phase submission solve / {markup}"), (48, "wait"), (200, "end")]
    steps += [(200, "kernel gemm <i> cpu 2 3e9 1e6 0.15 0 512 <b> 3")]
    write_trace("run", [(0, 2)], jobs, notes=notes + [(0, *step) for step in steps])
    page = Page(browser, startile, "run")
    assert page.text("#command") == f"startile '{markup}'"
    assert f"scheduler {markup} · tile 512 · grid 1x1" in page.text("#facts")
    findings = page.text("#findings")
    assert findings.index("--impl gemm=<b>") < findings.index("too few tiles") and page.ask("#healthy", "it.hidden")
    assert page.ask("#findings", "it.offsetTop < document.getElementById('chart').offsetTop")
    assert re.search(r"<i>\s+20.0 GFLOP/s", page.text("#codelets"))
    assert "the critical path is 150.00 ms, and the work is 75.00 ms for each worker" in page.text("#bounds")
    assert re.search(r"CPU 1\s+0.0%\s+100.0%", page.text("#idle"))
    activities = [page.tip_at(share, "rank 0 submitter")[0] for share in (0.05, 0.15, 0.21, 0.6)]
    assert activities == ["reading", "set-up", "submission", "waiting"]
    assert [page.tip_at(share, "rank 0 phase")[0] for share in (0.3, 0.7)] == ["solve", f"solve / {markup}"]
    assert page.ask("img, b, i", "it === null")

    page.click("#by-phase")
    assert page.colour_at(0.3, "rank 0 CPU 0") == page.colour_at(0.39, "rank 0 phase")
    assert page.colour_at(0.3, "rank 0 CPU 0") != page.colour_at(0.7, "rank 0 CPU 0")
    page.click("#phases tr:nth-child(3) button")
    assert page.text("#shown").endswith("with 1 task")
    assert browser.errors == []


def test_a_hundred_thousand_tasks_can_be_zoomed_down_to_one(browser, startile):
    # Each of four workers starts a task every millisecond.
    jobs = [task(f"0_{k}", "step", k % 4, k // 4, k // 4 + 0.9, tile=(k // 4, k % 4)) for k in range(100_000)]
    write_trace("run", [(0, 4)], jobs)
    page = Page(browser, startile, "run")
    assert page.text("#shown") == "25.00 s in view, with 100,000 tasks"
    lane = "rank 0 CPU 0"
    assert page.colour_at(0.55, lane) == page.legend_colour(1)
    assert browser.frame_seconds() < 0.2

    def task_in_the_middle():
        return int(re.match(r"step \((\d+), 0\)", page.tip_at(0.5, lane)[0])[1])

    middle = page.in_window(0.5, lane)
    browser.mouse("Wheel", *middle, deltaX=0, deltaY=-1600)
    before = task_in_the_middle()
    assert page.text("#shown").startswith("97.66 ms in view")
    assert before == pytest.approx(12_500, abs=50)
    browser.drag(*middle, -300)
    assert task_in_the_middle() - before == pytest.approx(97.66 * 300 / browser.evaluate("plotWidth"), abs=2)

    browser.click(*middle, times=2)
    assert page.text("#shown") == "4.50 ms in view, with 20 tasks"
    browser.press("0")
    assert page.text("#shown").endswith("100,000 tasks")
    assert browser.errors == []
