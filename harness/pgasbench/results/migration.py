"""Bring what an earlier release stored to the form that this one writes."""

from pgasbench.results.records import Sample, Value

# 0.1.0 lacks these parameters, and 0.2.0 lists them as derived unless they were set.
_EXCHANGE_DEFAULTS: dict[str, Value] = {"split": "grid", "reductions": 0}
_LATER_DEFAULTS = {"halo": _EXCHANGE_DEFAULTS, "stencil": _EXCHANGE_DEFAULTS}


def with_later_defaults(sample: Sample) -> Sample:
    """Fill in the defaults that its release did not have, so that it matches today's case."""
    defaults = _LATER_DEFAULTS.get(sample.pattern, {})
    missing = {name: value for name, value in defaults.items() if name not in sample.parameters}
    derived = tuple(name for name in sample.derived if name not in defaults)
    if not missing and derived == sample.derived:
        return sample
    return sample.but(parameters=sample.parameters | missing, derived=derived)
