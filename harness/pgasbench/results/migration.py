"""Bring what an earlier release stored to the form that this one writes."""

from typing import Literal

from pgasbench.results.records import ParameterInfo, PatternInfo, RunInfo, Sample, Value

# 0.1.0 lacks these parameters, and 0.2.0 lists them as derived unless they were set.
_EXCHANGE_DEFAULTS: dict[str, Value] = {"split": "grid", "reductions": 0}
_LATER_DEFAULTS = {"halo": _EXCHANGE_DEFAULTS, "stencil": _EXCHANGE_DEFAULTS}


def migrate_sample(sample: Sample) -> Sample:
    """Fill in the defaults that its release did not have, so that it matches today's case."""
    defaults = _LATER_DEFAULTS.get(sample.pattern, {})
    missing = {name: value for name, value in defaults.items() if name not in sample.parameters}
    derived = tuple(name for name in sample.derived if name not in defaults)
    if not missing and derived == sample.derived:
        return sample
    return sample.but(parameters=sample.parameters | missing, derived=derived)


def migrate_info(info: RunInfo) -> RunInfo:
    """Give the run's description of its patterns the same defaults."""
    return info.but(patterns=tuple(map(_migrate_pattern, info.patterns)))


def _migrate_pattern(pattern: PatternInfo) -> PatternInfo:
    parameters = {parameter.name: parameter for parameter in pattern.parameters}
    for name, default in _LATER_DEFAULTS.get(pattern.name, {}).items():
        kind: Literal["count", "choice"] = "count" if isinstance(default, int) else "choice"
        stored = parameters.get(name) or ParameterInfo(name=name, kind=kind, default="", help="")
        parameters[name] = stored.but(default=str(default))
    return pattern.but(parameters=tuple(parameters.values()))
