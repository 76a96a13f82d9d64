"""report.html in headless Chromium, on a phone, on a desktop and on paper."""

import csv
import json
import os
import shutil
from contextlib import contextmanager

import pytest

from pgasbench.report.report import write_report
from pgasbench.results.records import StackInfo
from synthetic import RUNTIMES, launches, write_run

HOSTILE = "</script><b id=injected>\"'<img src=absent.png onerror=document.title=1>" + "x" * 60
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
WIDTH = 360


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("The page is not tested in a browser: there is no chromium on PATH.")
    absent = "The page is not tested in a browser: `make test-all` installs its driver."
    with pytest.importorskip("playwright.sync_api", reason=absent).sync_playwright() as playwright:
        # Chromium's sandbox does not start as root.
        yield playwright.chromium.launch(
            executable_path=chromium, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    details = {"phases": {"sync": 1e-7, HOSTILE: 2e-7}, "floor": 1e-7, "watts": 50}
    samples = [
        *launches("two-sided", "mpich", [2e-3] * 6, **details),
        *launches("put", "sos", [9e-7] * 3 + [3e-7] * 3, **details),
        *launches("get", "sos", [3e-5] * 6, **details),
        *launches("get", "sos", [4e-5] * 6, ranks=4, **details),
        *launches("put", HOSTILE, [None], status="crashed", reason=HOSTILE, log="logs/1.log"),
    ]
    stack = StackInfo(name=HOSTILE, runtime="mpi", usable=True, launch_lines=[HOSTILE])
    folder = write_run(tmp_path_factory.mktemp("run"), samples, stacks=[stack])
    (folder / "logs/1.log").write_text(f"Segmentation fault\n{HOSTILE}\n")
    return (write_report([folder]).folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def sweep(browser, tmp_path_factory):
    """Puts win small messages and lose large ones. Of two blocks, the whole message is best."""
    samples = []
    for size in (8, 512, 4096, 2**20):
        cases = [("two-sided", "mpich", {}, 10 + size / 1000), ("get", "mpich", {}, 50 + size)]
        cases += [
            ("put", stack, {"block": block}, 1 + number + block + size / 100)
            for number, stack in enumerate(RUNTIMES)
            for block in (0, 64)
        ]
        for variant, stack, tuning, time in cases:
            phases = {"sync": 1e-7, "transfer": time * 1e-6 - 1e-7}
            more = {"parameters": {"size": size, **tuning}, "phases": phases, "floor": 1e-7}
            samples += launches(variant, stack, [time * 1e-6] * 6, **more, watts=50)
    folder = write_run(tmp_path_factory.mktemp("sweep"), samples)
    return (write_report([folder]).folder / "report.html").as_uri()


@contextmanager
def opened(browser, address, width=WIDTH, unfolded=True, **options):
    """A page may ask for nothing else, and log no error."""
    page = browser.new_page(viewport={"width": width, "height": 700}, offline=True, **options)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    if unfolded:
        page.evaluate("document.querySelectorAll('details').forEach(x => x.open = true)")
    yield page
    page.close()
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]
    assert errors == []


@pytest.fixture
def page(browser, address):
    with opened(browser, address) as page:
        yield page


@pytest.fixture
def desktop(browser, sweep):
    with opened(browser, sweep, 1280) as page:
        yield page


def shown_times(page):
    cells = page.locator("#cases tbody tr:visible td:nth-child(4)").all_inner_texts()
    return [cell.split("\n")[0].strip() for cell in cells]


def test_times_sort_by_value_with_empty_cells_last(page):
    header = page.locator("#cases").get_by_role("button", name="Per step").first
    header.click()
    assert shown_times(page) == ["600 ns", "30 µs", "40 µs", "2 ms", ""]
    header.click()
    assert shown_times(page) == ["2 ms", "40 µs", "30 µs", "600 ns", ""]


def test_a_filter_keeps_the_rows_with_every_word(page):
    page.fill("#cases input", "SOS get")
    assert shown_times(page) == ["30 µs", "40 µs"]
    assert page.inner_text("#cases output") == "2 of 5 rows"
    page.fill("#cases input", "")
    assert len(shown_times(page)) == 5


def test_the_answer_comes_first_and_all_fits_a_phone(page):
    sections = page.eval_on_selector_all("section", "all => all.map(x => x.id)")
    assert sections == [
        *("answer", "ratios", "scaling", "phases", "floor", "spread"),
        *("failures", "cases", "machine", "method"),
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert page.evaluate("[...document.images].every(x => x.naturalWidth > 0)")
    assert "Use put on sos" in page.inner_text("#answer")
    assert "1 with two clusters" in page.inner_text("#spread")
    assert "100 mJ" in page.inner_text("#cases")


def test_hostile_names_and_logs_stay_text(page):
    assert page.locator("#injected, [onerror]").count() == 0
    assert page.inner_text("#failures pre") == f"Segmentation fault\n{HOSTILE}"
    for section in ("ratios", "phases", "cases", "machine"):
        assert HOSTILE in page.inner_text(f"#{section}")


def test_a_sweep_that_flips_opens_with_the_flip_and_the_verdicts_on_both_sides(desktop):
    card = desktop.inner_text(".answer")
    assert "The ranking flips between size=512B and size=4KiB" in card
    small, large = (desktop.locator(".answer .panels > div").nth(at).inner_text() for at in (0, -1))
    assert "Use put block=whole on mpich" in small and "vs two-sided on mpich: faster" in small
    assert "Use two-sided on mpich" in large and "vs two-sided on mpich: slower" in large
    assert "all of it in transfer" in large
    for line in ("put: What put does", "Phase transfer: starting and completing"):
        assert line in card


def test_a_sweep_has_its_best_values_and_the_values_of_its_curves(desktop):
    best = desktop.locator("#best td:nth-child(2)").all_inner_texts()
    assert [cell.split(",")[0] for cell in best] == ["block=whole"] * 24
    row = desktop.locator("#sweeps .values tr", has_text="size=4KiB").first
    assert "14.1 µs" in row.inner_text()
    assert "What get does" in desktop.inner_text("#sweeps")


def test_sizes_sort_as_numbers(desktop):
    desktop.fill("#cases input", "two-sided")
    header = desktop.locator("#cases").get_by_role("button", name="Setting")
    header.click()
    header.click()
    settings = desktop.locator("#cases tbody tr:visible td:last-child").all_inner_texts()
    assert [cell.split("=")[1] for cell in settings] == ["1MiB", "4KiB", "512B", "8B"]


@pytest.mark.parametrize(
    ("words", "rows"),
    [("lock", 0), ("block=whole", 24), ("upc++", 16), ("MPI 8B", 6), ("sided", 0)],
)
def test_the_filter_matches_whole_words_and_runtimes(desktop, words, rows):
    desktop.fill("#cases input", words)
    assert desktop.inner_text("#cases output") == f"{rows} of 56 rows"


def test_the_filtered_rows_download_as_csv(desktop):
    desktop.fill("#cases input", "two-sided")
    with desktop.expect_download() as download:
        desktop.get_by_role("button", name="Download as CSV").click()
    with download.value.path().open(newline="", encoding="utf-8") as file:
        rows = [(row["variant"], row["size"]) for row in csv.DictReader(file)]
    assert rows == [("two-sided", str(size)) for size in (8, 512, 4096, 2**20)]


CLIPPED = """[...document.querySelectorAll('html, .scroll, pre')]
    .filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.innerText.slice(0, 80))"""


def test_nothing_is_clipped_on_a_desktop(desktop):
    assert desktop.evaluate(CLIPPED) == []


def test_nothing_is_dropped_in_print(browser, sweep):
    with opened(browser, sweep, 720, unfolded=False) as page:
        page.pdf()
        page.emulate_media(media="print")
        assert page.locator("details:not([open])").count() == 0
        assert page.evaluate(CLIPPED) == []


def test_on_a_phone_a_number_stays_beside_its_name(browser, sweep):
    with opened(browser, sweep) as page:
        cells = page.locator("#cases tbody tr").first.locator("td:visible").all()
        assert all(box["x"] + box["width"] <= WIDTH for box in (c.bounding_box() for c in cells))
        wide = page.locator("#ratios .scroll").first
        assert wide.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 0
        assert wide.locator("tbody th").first.bounding_box()["x"] >= 0


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_colour_scheme_is_followed(browser, address, scheme, is_dark):
    with opened(browser, address, color_scheme=scheme) as page:
        paper, ink = page.evaluate(
            "['backgroundColor', 'color']"
            ".map(x => +getComputedStyle(document.body)[x].match(/\\d+/))"
        )
        assert (paper < 64 < 192 < ink) if is_dark else (ink < 64 < 192 < paper)


def record(kind, **fields):
    return json.dumps({"record": kind, **fields}, separators=(",", ":"))


START = record("start", case="rate/put:size=8")
NOISE = [f"chatter {number}" for number in range(200)]
WRONG = "rank 1, step 2, message 0: expected 1, found 2"
LIMIT = "pgasbench: this rank reached its time limit (--timeout) and ends"


@pytest.mark.parametrize(
    ("status", "reason", "log", "cause"),
    [
        (
            "crashed",
            "exit status 139: Segmentation fault",
            ["Segmentation fault"],
            "Segmentation fault",
        ),
        ("timeout", "no result within 5 s", [LIMIT], LIMIT),
        ("timeout", "no result within 5 s", None, "rate/put:size=8: started"),
        (
            "wrong",
            WRONG,
            [
                record(
                    "sample", case="rate/put:size=8", plan="x" * 900, status="wrong", reason=WRONG
                )
            ],
            f"rate/put:size=8: wrong: {WRONG}",
        ),
    ],
    ids=["crashed", "timed out", "hung in silence", "wrong"],
)
def test_a_failure_shows_its_line_its_count_and_a_command(
    browser, tmp_path, status, reason, log, cause
):
    line = "pgasbench run rate --variant put --stack sos --check-only"
    failed = {"status": status, "reason": reason, "log": "logs/1.log", "repeat": line}
    samples = launches("put", "sos", [1] * 6)[2:] + launches("put", "sos", [None] * 2, **failed)
    folder = write_run(tmp_path, samples + launches("two-sided", "mpich", [2] * 6))
    (folder / "logs/1.log").write_text("\n".join([*NOISE, START, *(log + NOISE if log else [])]))
    address = (write_report([folder]).folder / "report.html").as_uri()
    permissions = ["clipboard-read", "clipboard-write"]
    with opened(browser, address, unfolded=False, permissions=permissions) as page:
        assert "Some cases failed" in page.inner_text("#answer")
        assert "Use two-sided on mpich" in page.inner_text("#answer")
        assert "2 of 6 launches failed" in page.inner_text("#failures")
        assert page.inner_text("#failures mark") == cause
        assert page.inner_text("#failures pre").count("\n") < 50
        page.locator("#failures").get_by_role("button", name="Copy").click()
        page.get_by_role("button", name="Copied").wait_for()
        assert page.evaluate("navigator.clipboard.readText()") == line
