"""How long a move takes on the page of `chancezero ui`, with the agent's values shown.

    .venv/bin/python benchmarks/page_moves.py [arguments of `ui`, such as --model runs/NAME]

It plays both games in headless Chromium. A move is timed in the page: from its key or click until
the browser has rendered the first frame with the new position and that position's values.
"""

import re
import shutil
import statistics
import subprocess
import sys

from playwright.sync_api import Page, sync_playwright

MOVES = 57  # of each game: three deals of Take It Easy
PAUSE_MS = 150  # between moves, as of a fast player

# `window.timed` is the promise of the next move's milliseconds.
ARM = """() => {
  const table = document.querySelector(".table");
  const advice = document.querySelector(".advice");
  const before = table.dataset.position;
  let start;
  const note = (event) => { start ??= event.timeStamp; };
  addEventListener("keydown", note, { capture: true, once: true });
  addEventListener("click", note, { capture: true, once: true });
  window.timed = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (table.dataset.position === before || advice.ariaBusy === "true") return;
      observer.disconnect();
      // A task that is posted from a frame's callback runs once that frame has been rendered.
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    observer.observe(advice, { attributes: true });
  });
}"""


def time_moves(page: Page) -> list[float]:
    times: list[float] = []
    while len(times) < MOVES:
        best = page.locator(".advice[aria-busy=false]").get_attribute("data-best")
        if best is None:  # the game is over
            page.keyboard.press("n")
            page.wait_for_selector(".advice[data-best]")
            continue
        if clicked := best.startswith("space"):
            page.locator(f'[data-space="{best.split()[1]}"]').hover()
        page.wait_for_timeout(PAUSE_MS)
        page.evaluate(ARM)
        if clicked:
            page.mouse.down()
            page.mouse.up()
        else:
            page.keyboard.press(f"Arrow{best.title()}")
        times.append(page.evaluate("window.timed"))
    return times


def main() -> None:
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        sys.exit("This needs Chromium on PATH.")
    words = [sys.executable, "-m", "chancezero", "ui", "--port=0", *sys.argv[1:]]
    with (
        subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as ui,
        sync_playwright() as play,
    ):
        try:
            if not (address := re.search(r"http\S+", ui.stdout.readline())):
                sys.exit(ui.wait())
            page = play.chromium.launch(executable_path=browser, args=["--disable-gpu"]).new_page()
            for game in ("2048", "take-it-easy"):
                page.goto(f"{address[0]}#{game}/play")
                times = time_moves(page)
                print(
                    f"{game}, {page.get_by_role('combobox').input_value()}: "
                    f"median {statistics.median(times):.0f} ms, "
                    f"95% within {statistics.quantiles(times, n=20)[-1]:.0f} ms, "
                    f"slowest {max(times):.0f} ms of {len(times)} moves"
                )
        finally:
            ui.terminate()


if __name__ == "__main__":
    main()
