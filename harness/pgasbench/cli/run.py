"""The commands that make a run and report on it: `run`, `resume`, `report` and `import`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.analysis.baseline import Baseline
from pgasbench.base.errors import Refused
from pgasbench.base.toml_input import validated
from pgasbench.cli import options
from pgasbench.cli.acceptance import NOT_FOR_ACCEPTANCE, acceptance
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, say, warn
from pgasbench.cli.progress import RunProgress
from pgasbench.results.store import default_folder
from pgasbench.running.importing import import_lines
from pgasbench.running.studies import resume_study, run_study
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request, make_plan
from pgasbench.study.study import DEFAULT_LAUNCHES, FLAGS, Study


@options.command()
def run(request: Request, site: Site, what: options.What = None, out: options.Out = None) -> None:
    """Check and time cases on every usable stack, then compare them and draw the plots."""
    if [name.lower() for name in what or ()] == ["acceptance"]:
        given = dict(request.options)
        rounds = given.pop("launches", 0) or DEFAULT_LAUNCHES
        if given.keys() & NOT_FOR_ACCEPTANCE or rounds < 0:
            raise Refused("This suite has its own options: `pgasbench acceptance --help`.")
        acceptance(Request((), given), site, rounds=rounds, out=out)
        return
    planner, study, _ = make_plan(request.of(*what or ()), load_planner(site), site, simulates=True)
    print_report([run_study(study, out, planner, RunProgress(site), site)], None, site)


@options.command(without={*options.STUDY_FLAGS, "offline"} - {"hosts", "budget"})
def resume(
    request: Request,
    site: Site,
    folder: Annotated[Path, Argument(metavar="DIR", help="The run to finish.")],
) -> None:
    """Finish a run that was stopped, without repeating a finished sample."""
    given = {key: value for key, value in request.options.items() if value}
    resume_study(folder, load_planner(site), RunProgress(site), site, **given)
    print_report([folder], None, site)


@options.app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs, or folders of runs.")],
    out: options.Out = None,
    baseline: Annotated[
        str | None,
        Option(
            help=FLAGS["baseline"].help, metavar=FLAGS["baseline"].metavar, show_default="the run's"
        ),
    ] = None,
    share: Annotated[
        str | None,
        Option(help=FLAGS["share"].help, metavar=FLAGS["share"].metavar, show_default="the run's"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Answer the questions from the samples of runs; write summary.csv, plots and report.html."""
    reference = None if baseline is None else Baseline.read(baseline)
    part = validated(Study, {"share": share}, "").share
    print_report(folders, out, Site(), reference, as_json, part)


def print_report(
    folders: Sequence[Path],
    out: Path | None,
    site: Site,
    baseline: Baseline | None = None,
    as_json: bool = False,
    share: float | None = None,
) -> None:
    # pandas and matplotlib take seconds to load, which no other command should pay.
    from pgasbench.report import coverage
    from pgasbench.report.document import document
    from pgasbench.report.report import write_report
    from pgasbench.report.terminal import print_result

    written = write_report(folders, out, baseline, share)
    if as_json:
        for warning in coverage.warnings(written.runs):
            warn(warning)
        for gap in written.answers.scope.gaps:
            warn(str(gap))
        print_json(document(written.answers))
    else:
        print_result(written, results, site.chosen)
    if written.failed:
        raise Exit(1)


@options.app.command("import")
def import_(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="What a binary printed with --json.")
    ],
    stack: Annotated[
        str | None, Option(help="A name for the stack.", show_default="LIBRARY-imported")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A new run, or one to add to.")] = None,
) -> None:
    """Take in the output of a binary that was launched by hand, and report on it."""
    folder = out or default_folder()
    count = import_lines(files, folder, load_planner(), stack, warn)
    say(f"Samples added to {folder}: {count}")
    print_report([folder], None, Site())
