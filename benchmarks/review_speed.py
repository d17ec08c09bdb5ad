"""How quickly `tagbox review` opens, shows the next image while it learns, and learns. Needs Linux and Chromium.

    python benchmarks/review_speed.py SETS/tiles SETS/aerial
    python benchmarks/review_speed.py SETS/cards --images 10000 --rounds 1

With --images, the set is repeated as in growth.py.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from growth import classes, write_set
from playwright.sync_api import sync_playwright
from sets import parser, print_header, print_row, read_sets, timed

from tagbox import Annotator
from tagbox.core.files import cache_folder

TURNS, PAUSE = 20, 1.0
"""The person accepts or skips so many images, and looks at each for so many seconds."""
NEXT_IMAGE = """() => new Promise((done) => {
  const start = performance.now();
  const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  const watcher = new MutationObserver(() => { watcher.disconnect(); painted(); });
  watcher.observe(document.getElementById("name"), { childList: true });
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  press(document.querySelector("#classes .warn") ? "s" : "Enter");
})"""


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def wait_for_learning(page, url):
    while page.request.get(f"{url}api/status", timeout=0).json()["learning"] == "busy":
        time.sleep(0.1)


def correction_cost(page, url, process):
    """Wall and CPU seconds from accepting an image until all others have their new boxes."""
    wait_for_learning(page, url)
    start, cpu, before = time.perf_counter(), cpu_seconds(process), page.text_content("#progress-text")
    while page.text_content("#progress-text") == before:
        page.evaluate(NEXT_IMAGE)
        page.wait_for_function("() => document.getElementById('saving').className === 'good'")
        time.sleep(PAUSE)
    wait_for_learning(page, url)
    return time.perf_counter() - start, cpu_seconds(process) - cpu


def measure(page, folder, cache, rounds):
    command = [Path(sys.executable).with_name("tagbox"), "review", folder, "--no-browser", "--port", "0"]
    start, environment = time.perf_counter(), os.environ | {"TAGBOX_CACHE": str(cache)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            page.goto(url := process.stdout.readline().split()[-1])
            page.wait_for_selector("#frame img")
            opening, turns = [time.perf_counter() - start, cpu_seconds(process)], []
            for _ in range(TURNS):
                time.sleep(PAUSE)
                turns.append(page.evaluate(NEXT_IMAGE))
            learning = np.median([correction_cost(page, url, process) for _ in range(rounds)], axis=0)
            peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        finally:
            process.kill()
    return [*opening, np.median(turns), max(turns), *learning, int(peak) / 1e6]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate")
    arguments.add_argument("--images", type=int)
    arguments.add_argument("--rounds", type=int, default=3, help="the corrections to time")
    options = arguments.parse_args()
    print_header("Set", "Opens, s", "CPU", "Next image, ms", "Slowest", "A correction, s", "CPU", "Peak, GB")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as tool:
        for bench in read_sets(options.sets):
            with TemporaryDirectory(dir=cache_folder()) as folder, tool.new_page() as page:
                work, cache = Path(folder), cache_folder()
                Annotator(options.method).fit(bench.dataset).annotations_.save(out := work / "out")
                if options.images:
                    write_set(classes([bench], len(bench.dataset.classes)), options.images, work)
                    out, cache = work / "large", work / "cache"
                    timed(["tagbox", "annotate", work / "images", "-o", out, "--method", options.method], cache=cache)
                page.set_default_timeout(0)
                print_row(bench.name, measure(page, out, cache, options.rounds), 2)


if __name__ == "__main__":
    main()
