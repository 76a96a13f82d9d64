"""report.html in headless Chromium, at the width of a phone."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pgasbench.report.report import write_report
from pgasbench.results.records import StackInfo
from synthetic import launches, write_run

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
    with sync_playwright() as playwright:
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


@pytest.fixture
def page(browser, address):
    """The page with everything unfolded. It may ask for nothing else, and log no error."""
    page = browser.new_page(viewport={"width": WIDTH, "height": 700}, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    yield page
    page.close()
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert errors == []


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
    sections = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert sections == [
        *("answer", "ratios", "scaling", "phases", "floor", "spread"),
        *("failures", "cases", "machine"),
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0)")
    assert "put on sos is fastest" in page.inner_text("#answer")
    assert "1 with two clusters" in page.inner_text("#spread")
    assert "100 mJ" in page.inner_text("#cases")


def test_hostile_names_and_logs_stay_text(page):
    assert page.locator("#injected, [onerror]").count() == 0
    assert page.inner_text("#failures pre") == f"Segmentation fault\n{HOSTILE}"
    for section in ("ratios", "phases", "cases", "machine"):
        assert HOSTILE in page.inner_text(f"#{section}")
