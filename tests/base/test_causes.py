"""The line that holds the cause, in outputs shaped as the launchers print them."""

import pytest

from pgasbench.base.causes import cause_of_crash

OPEN_MPI = [
    "-" * 74,
    "Primary job  terminated normally, but 1 process returned",
    "a non-zero exit code. Per user-direction, the job has been aborted.",
]
HYDRA = ["=" * 40, "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES"]
SRUN = ["srun: Warning: can't honor --ntasks-per-node", "srun: error: n1: task 0: Exited with 1"]
NOISE = ["Using the default provider", "UCX WARN failed to read /sys/class/net/lo/speed"]


@pytest.mark.parametrize("report", [OPEN_MPI, HYDRA, SRUN, NOISE])
@pytest.mark.parametrize(
    "cause",
    [
        "./x: error while loading shared libraries: libmpi.so.40",
        "slurmstepd: error: Detected 1 oom_kill event in StepId=4.0",
        "[n1:17] Signal: Bus error (7)",
        "ssh: Could not resolve hostname n9",
    ],
)
def test_a_launchers_own_report_is_not_the_cause(report, cause):
    assert cause_of_crash([*report, cause]) == cause_of_crash([cause, *report]) == cause


def test_the_end_of_an_error_stack_and_not_its_head():
    lines = ["Fatal error in MPI_Init: Other MPI error, error stack:", "MPIR_Init(59): failed"]
    cause = "MPIDU_shm_alloc(12): No space left on device"
    assert cause_of_crash([*lines, cause, "Segmentation fault"]) == cause


def test_a_report_alone_is_better_than_nothing():
    assert cause_of_crash(HYDRA) == HYDRA[1]


def test_a_box_of_open_mpi_gives_its_first_sentence_and_its_facts():
    box = ["A requested component was not found.  This", "means little.", "", "Component: ucxx"]
    cause = cause_of_crash(["-" * 74, *box, "-" * 74, "*** An error occurred in MPI_Init"])
    assert cause == "A requested component was not found; Component: ucxx"


def test_a_warning_of_a_missing_device_comes_before_the_errors_that_follow_from_it():
    warning = "UCX  WARN  network device 'mlx5_0:1' is not available, please use 'eth0'(tcp)"
    assert cause_of_crash([warning, "UCX  ERROR no active messages transport"]) == warning
