"""Every run in the repository opens: those of the manual, and one of each release."""

import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from corpora import sampled
from pgasbench import load
from pgasbench.report.report import write_report
from pgasbench.results.store import read_run

ROOT = Path(__file__).parents[2]
STORED = sorted(
    info.parent.relative_to(ROOT)
    for info in ROOT.glob("results/**/run.json")
    if not info.relative_to(ROOT / "results").parts[0].startswith("20")
)
RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def assert_opens_whole(folder, out):
    lines = len((folder / "samples.jsonl").read_bytes().splitlines())
    report, frames = write_report([folder], out), load(folder)
    assert sum(len(each.observations) for each in report.outcomes) == len(frames.samples) == lines
    assert "Unfinished" not in (report.folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("run", sampled(STORED, lambda run: run.name == "fft-shared"), ids=str)
@pytest.mark.stored
def test_the_manuals_runs(run, tmp_path):
    assert_opens_whole(ROOT / run, tmp_path)


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_a_releases_run_is_reported_in_place_of_its_old_report(release, tmp_path):
    run = shutil.copytree(release, tmp_path / "run")
    (run / "plots").mkdir()
    Figure().savefig(run / "plots" / "overview.png")
    assert_opens_whole(run, None)
    *kept, _ = (run / "samples.jsonl").read_bytes().splitlines(keepends=True)
    (run / "samples.jsonl").write_bytes(b"".join(kept))
    assert read_run(run).gaps


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_a_releases_halo_is_described_with_todays_defaults(release):
    (halo,) = (pattern for pattern in read_run(release).info.patterns if pattern.name == "halo")
    defaults = {parameter.name: parameter.default for parameter in halo.parameters}
    assert (defaults["split"], defaults["reductions"]) == ("grid", "0")
