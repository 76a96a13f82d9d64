"""report.html: one file that needs no network and no other file."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgasbench import findings, wording
from pgasbench.comparison import Contest, by_pattern
from pgasbench.plots import Picture
from pgasbench.store import Run


def render_page(
    runs: Sequence[Run], contests: Sequence[Contest], pictures: Sequence[Picture]
) -> str:
    """Return the page, with all text escaped and the pictures embedded."""
    environment = Environment(
        loader=PackageLoader("pgasbench"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    outcomes = [each.outcome for contest in contests for each in contest.standings]
    return environment.get_template("report.html").render(
        runs=runs,
        outcomes=outcomes,
        patterns=by_pattern(contests),
        ranked=by_pattern(each for each in contests if each.example.pattern.ranked),
        pictures=pictures,
        marks=findings.headline_marks(contests),
        findings=findings,
        wording=wording,
        embed=_embed,
    )


def _embed(picture: Picture) -> str:
    return "data:image/png;base64," + base64.b64encode(picture.path.read_bytes()).decode("ascii")
