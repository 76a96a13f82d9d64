"""Flux is recognised, so that its login nodes launch nothing. Its hosts go in --hosts."""

from pgasbench.schedulers import Scheduler


class Flux(Scheduler):
    name, submitter, job_variable, launchers = "Flux", "flux", "FLUX_URI", ("flux",)
