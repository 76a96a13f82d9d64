"""`pgasbench list`."""

from pgasbench.analysis.wording import DAGGER, DAGGER_LEGEND
from pgasbench.cli import options
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, results, table
from pgasbench.results.platform import find_platform, shipped
from pgasbench.results.records import PatternInfo
from pgasbench.study.study import read_study, suites


@options.app.command("list")
def listing(as_json: options.Json = False) -> None:
    """Show the patterns with their variants and parameters, the suites and the platforms."""
    patterns = load_planner().patterns
    described = {name: read_study(path).description for name, path in suites().items()}
    platforms = list(map(find_platform, shipped()))
    if as_json:
        print_json(
            {
                "patterns": [pattern.model_dump() for pattern in patterns],
                "suites": [{"name": name, "description": text} for name, text in described.items()],
                "platforms": [platform.model_dump() for platform in platforms],
            }
        )
        return
    for pattern in patterns:
        _print_pattern(pattern)
    overview = table("suite", "content")
    for row in described.items():
        overview.add_row(*row)
    results.print(overview)
    machines = table("simulated platform", "nodes", "cores/node", "content")
    for platform in platforms:
        machines.add_row(
            platform.name, str(platform.nodes), str(platform.cores), platform.description
        )
    results.print(machines)
    results.print(DAGGER_LEGEND)


def _print_pattern(pattern: PatternInfo) -> None:
    results.print(f"{pattern.name}: {pattern.summary} ({pattern.unit})", style="bold")
    variants = table("variant", "runtimes", "algorithm", "origin")
    for variant in pattern.variants:
        name = variant.name + (DAGGER if pattern.is_own(variant) else "")
        if variant.baseline and pattern.ranked:
            name += " (baseline)"
        origin = "this project" if pattern.is_own(variant) else variant.origin
        variants.add_row(name, " ".join(variant.runtimes), variant.summary, origin)
    parameters = table("parameter", "default", "variants", "meaning")
    own = [parameter for variant in pattern.variants for parameter in variant.parameters]
    for parameter in dict.fromkeys([*pattern.parameters, *own]):
        takers = " ".join(
            variant.name for variant in pattern.variants if parameter in variant.parameters
        )
        choices = f" ({', '.join(parameter.choices)})" if parameter.choices else ""
        parameters.add_row(
            parameter.name,
            parameter.default or "derived",
            takers or "all",
            parameter.help + choices,
        )
    results.print(variants)
    if parameters.rows:
        results.print(parameters)
