"""trace.html in headless Chromium. Without it these tests are skipped, unless STARTILE_TEST_BROWSER is set."""

import os
import re
import shutil
from pathlib import Path

import pytest
from browser import Browser, find_chromium
from traces import task, write_small_trace, write_trace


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


def test_a_hundred_thousand_tasks_can_be_zoomed_down_to_one(browser, startile):
    # Each of four workers starts a task every millisecond.
    jobs = [task(f"0_{k}", "step", k % 4, k // 4, k // 4 + 0.9, tile=(k // 4, k % 4)) for k in range(100_000)]
    write_trace("run", [(0, 4)], jobs)
    page = Page(browser, startile, "run")
    assert page.text("#shown") == "25.00 s in view, with 100,000 tasks"
    lane = "rank 0 CPU 0"
    assert page.colour_at(0.55, lane) == page.legend_colour(1)
    frame = "{ const start = performance.now(); draw(); performance.now() - start }"
    assert min(browser.evaluate(frame) for _ in range(5)) < 200  # milliseconds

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
