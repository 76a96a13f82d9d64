"""`pgasbench model`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.reading import read_runs
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, say, table, warn_of
from pgasbench.cli.progress import RunProgress
from pgasbench.models import bisection as torus_model
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner, plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.request import Request

if TYPE_CHECKING:
    from pgasbench.models.shift_study import Fit

model = Typer(help="Predict what this machine is too small to measure.", no_args_is_help=True)
options.app.add_typer(model, name="model")


@model.command()
def bisection(
    boxes: Annotated[list[str] | None, Option("--box", help="Routers, such as 23x6x24.")] = None,
    nodes: Annotated[int | None, Option(help="Name the best box for this many nodes.")] = None,
    torus: Annotated[str, Option(help="The routers of the whole machine.")] = "23x24x24",
    links: Annotated[str, Option(help="Link speeds along x, y and z, in GB/s.")] = "9.4,4.7,9.4",
    nodes_per_router: Annotated[int, Option(min=1, max=1024, help="Nodes on each router.")] = 2,
    as_json: options.Json = False,
) -> None:
    """The bisection bandwidth of boxes in a torus; by default, in Blue Waters'."""
    shape = torus_model.parse_shape("--torus", torus)
    machine = torus_model.Torus(shape, torus_model.parse_links(links), nodes_per_router)
    whole = torus_model.measure(machine, shape)
    found = [("machine", whole)]
    for text in boxes or ():
        found.append(("box", torus_model.measure(machine, torus_model.parse_shape("--box", text))))
    if nodes is not None:
        found.append(("best", torus_model.best_box(machine, nodes)))
    rows = [
        {
            "role": role,
            "routers": torus_model.spell(box.routers),
            "nodes": box.nodes,
            "weakest_cut": box.weakest_axis,
            "bisection": box.bandwidth,
            "of_machine": box.bandwidth / whole.bandwidth,
            "per_node": box.per_node,
            "of_machine_per_node": box.per_node / whole.per_node,
        }
        for role, box in found
    ]
    if as_json:
        print_json({"boxes": rows})
        return
    shown = table(
        "", "routers", "nodes", "cut", "GB/s", "of machine", "GB/s per node", "of machine, per node"
    )
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        shown.add_row(*cells)
    results.print(shown)


@options.command(
    group=model,
    without={*options.SIMULATION, *options.REPORTING, "scale", "check_only", "variants_from"},
    single={"stacks", "variants", "ranks", "nodes", "ppn"},
    variants="single-stage",
    stacks="the first that has it",
)
def shift(
    request: Request,
    site: Site,
    predict_ranks: Annotated[str, Option(help="Rank counts to predict.")] = "64,4096",
    predict_particles: Annotated[str, Option(help="Sizes to predict.")] = "750000,1500000",
    existing: Annotated[Path | None, Option("--from", metavar="DIR", help="Use this run.")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Calibrate the shift's data-movement model, test it on other sizes, and predict."""
    from pgasbench.models import shift_study
    from pgasbench.models.plot import write_model_plot

    planner = load_planner()
    # Plan the predictions now, so that a wrong count is refused before any launch.
    sizes = [f"particles={predict_particles}"]
    plan_cases(compose(["shift"], {"ranks": predict_ranks}, sizes, planner.patterns), planner)
    folder = existing or shift_study.measure(request, out, planner, RunProgress(site), site)
    runs = read_runs([folder])
    if existing:
        warn_of(runs)
    fit = shift_study.fit(gather(runs))
    picture = (out or folder) / "plots" / "model.png"
    write_model_plot(fit, picture)
    _print_shift(fit, planner, predict_ranks, predict_particles, as_json)
    say(f"Plot  {picture}")


def _print_shift(fit: "Fit", planner: Planner, ranks: str, particles: str, as_json: bool) -> None:
    rows = fit.rows(planner, ranks, particles)
    if as_json:
        print_json({"calibration": fit.calibration, "median_error": fit.errors, "times": rows})
        return
    example = fit.calibrating[-1]
    results.print(f"{example.case.variant} on {example.case.stack}, {', '.join(example.marks)}.")
    results.print(f"Calibrated at {example.case.parameters['particles']:,} particles, per rank:")
    for name, value in fit.calibration.items():
        spelt = wording.duration(value) if name == "latency" else f"{value / 1e6:,.0f} MB/s"
        results.print(f"  {name.replace('_', ' ')}: {spelt}")
    names = list(fit.errors)
    shown = table("ranks", "particles", "", *names)
    for row in rows:
        times = (wording.duration(float(row[name])) for name in names)
        shown.add_row(str(row["ranks"]), str(row["particles"]), str(row["source"]), *times)
    results.print(shown)
    errors = ", ".join(f"{name} {error:.1%}" for name, error in fit.errors.items())
    results.print(f"Median error on the sizes not used to calibrate: {errors}.")
