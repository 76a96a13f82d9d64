"""Each scheduler's queue, through stand-ins. cluster/ has the real Slurm and Flux.

The answers of PBS and Flux are those of OpenPBS 23.06 and flux-core 0.88. Those for several Slurm
clusters follow the manuals of sbatch and squeue.
"""

import json
import os

import pytest

from pgasbench.base.errors import Refused
from pgasbench.batch.sending import send
from pgasbench.batch.status import final_statuses, job_statuses
from pgasbench.results.submission import BatchJob, Submission, load, save
from pgasbench.schedulers import allocation, flux, job_queue, slurm
from pgasbench.schedulers.hosts import Allocation
from pgasbench.schedulers.queue import one_word_each
from pgasbench.stacks.config import read_config
from stand_ins import program, saying

NEVER = "Can Never Run: Not enough total nodes available"
SMALL = ("submit", "rate", "--variant", "put", "--nodes", "2", "--ppn", "4", "--dry-run")


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """Puts programs first on PATH. Gives what returns their calls."""
    folder = tmp_path / "bin"
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    for name in ("sinfo", "flux"):
        program(folder / name, "exit 1")
    for remembered in (flux._owner, slurm._cpus_per_core):
        remembered.cache_clear()

    def answers(**bodies):
        for name, body in bodies.items():
            program(folder / name, body)
        return lambda: (folder / "calls").read_text().splitlines()

    yield answers
    flux._owner.cache_clear()


def stored(folder, scheduler, number, *options):
    job = BatchJob(nodes=2, ppn=1, minutes=5, samples_per_stack={"mpi": 1}, number=number)
    save(folder, Submission(jobs=[job], scheduler=scheduler, sbatch_options=options))


def qstat(state, comment):
    return saying(f"Job Id: 7.node1\n    job_state = {state}\n    comment = {comment}\n")


@pytest.mark.parametrize(
    ("scheduler", "number", "programs", "stage"),
    [
        ("slurm", "7", {"squeue": saying("6|RUNNING|None\n7|PENDING|Priority\n")}, "waiting"),
        ("slurm", "7", {"squeue": saying("7|PENDING|QOSMaxJobsPerUserLimit\n")}, "waiting"),
        ("slurm", "7", {"squeue": saying("7|PENDING|PartitionConfig\n")}, "blocked"),
        ("slurm", "7", {"squeue": saying("7|PENDING|QOSMaxWallDurationPerJobLimit")}, "blocked"),
        ("slurm", "7", {"squeue": saying("7|REQUEUE_HOLD|None\n")}, "blocked"),
        ("slurm", "7", {"squeue": saying("7|SPECIAL_EXIT|None\n")}, "blocked"),
        ("slurm", "7", {"squeue": saying("")}, "stopped"),
        ("pbs", "7.node1", {"qstat": qstat("Q", "Not Running: Insufficient ncpus")}, "waiting"),
        ("pbs", "7.node1", {"qstat": qstat("Q", NEVER)}, "blocked"),
        ("pbs", "7.node1", {"qstat": qstat("H", "job held, too many failed attempts")}, "blocked"),
        ("pbs", "7.node1.site", {"qstat": qstat("R", "Job run at Wed on (node1)")}, "running"),
        ("pbs", "7.node1", {"qstat": saying("", "qstat: Unknown Job Id 7.node1", 153)}, "stopped"),
        ("flux", "fM1a", {"flux": saying("fM1a|SCHED|SCHED|16|\n")}, "waiting"),
        ("flux", "fM1a", {"flux": saying("fM1a|SCHED|SCHED|0|\n")}, "blocked"),
        ("flux", "fM1a", {"flux": saying("fM1a|INACTIVE|FAILED|16|unsatisfiable\n")}, "blocked"),
        ("flux", "fM1a", {"flux": saying("", "JobID fM1a unknown", 1)}, "stopped"),
    ],
)
def test_the_stage_of_a_job(answers, tmp_path, scheduler, number, programs, stage):
    answers(**programs)
    stored(tmp_path, scheduler, number)
    assert [each.stage for each in job_statuses(tmp_path)] == [stage]
    if stage in ("blocked", "stopped"):
        assert final_statuses(tmp_path) == job_statuses(tmp_path)


def test_a_server_that_is_down_does_not_make_its_jobs_seem_ended(answers, pgasbench, tmp_path):
    answers(qstat=saying("", "Connection refused\nqstat: cannot connect to server", 1))
    stored(tmp_path, "pbs", "7.node1")
    for command in ("resubmit", "cancel", "status"):
        done = pgasbench(command, ".")
        assert (done.returncode, "cannot connect" in done.stderr) == (2, True)
    assert "unknown" in done.stdout


def test_a_mistyped_option_is_shown_and_can_be_dropped(answers, pgasbench, tmp_path):
    refusing = saying("", "unrecognized option", 1)
    calls = answers(sbatch=f'case "$*" in *partiton*) {refusing};; esac\n{saying("8")}')
    stored(tmp_path, "slurm", "", "--partiton=a", "--qos=b")
    assert "options are: --partiton=a --qos=b." in pgasbench("resubmit", ".").stderr
    assert "No option begins with -x" in pgasbench("resubmit", ".", "--drop=-x").stderr
    done = pgasbench("resubmit", ".", "--drop=--parti", "--queue", "a", "--option=--time=99")
    assert (done.returncode, "do not count --time=99" in done.stderr) == (0, True)
    assert "=append --qos=b --time=99 --partition=a " in calls()[-1]


def test_a_blocked_job_is_explained_and_replaced_only_on_request(answers, pgasbench, tmp_path):
    calls = answers(qstat=qstat("Q", NEVER), qdel=saying(""), qsub=saying("8.node1\n"))
    stored(tmp_path, "pbs", "7.node1")
    done = pgasbench("status", ".", "--wait")
    assert (done.returncode, f"cannot start: queued: {NEVER}" in done.stdout) == (1, True)
    assert "nothing was sent" in pgasbench("resubmit", ".").stderr
    assert pgasbench("resubmit", ".", "--option", "-q large").returncode == 0
    removal, sending = calls()[-2:]
    assert (removal, " -qlarge " in sending) == ("qdel 7.node1", True)
    assert load(tmp_path).jobs[0].number == "8.node1"


@pytest.mark.parametrize("number", ["7;far", "7"], ids=["now", "as release 0.1.0 stored it"])
def test_a_job_on_another_cluster_is_not_sent_twice(answers, pgasbench, tmp_path, number):
    there = saying("CLUSTER: far\n7|PENDING|Priority\n")
    squeue = f'case "$*" in *--clusters=far*) {there};; esac'
    calls = answers(squeue=squeue, sbatch=saying("8;far\n"), scancel=saying(""))
    stored(tmp_path, "slurm", number, "--clusters=far")
    document = json.loads((tmp_path / "submission.json").read_text())
    del document["scheduler"], document["constraint"], document["jobs"][0]["memory_bytes"]
    (tmp_path / "submission.json").write_text(json.dumps(document))
    assert "nothing was sent" in pgasbench("resubmit", ".").stderr
    assert "Cancelled nodes-2" in pgasbench("cancel", ".").stdout
    assert [call for call in calls() if "squeue" not in call] == ["scancel --clusters=far 7"]


@pytest.mark.parametrize(
    ("programs", "name"),
    [
        (("sbatch", "qsub", "pbsnodes"), "Slurm"),
        (("qsub", "pbsnodes"), "PBS"),
        (("sbatch", "flux"), "Flux"),
        (("qsub", "qconf"), None),
        (("bsub",), None),
    ],
)
def test_the_scheduler_is_found(answers, tmp_path, monkeypatch, programs, name):
    answers(**dict.fromkeys(programs, "echo 500"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if name:
        assert job_queue().name == name
    else:
        with pytest.raises(Refused, match="Put `pgasbench run` in a job script"):
            job_queue()


@pytest.mark.parametrize(
    ("scheduler", "parts"),
    [
        ("slurm", ["--mem=0", "--constraint=cpu", "--account=m1 --partition=big"]),
        ("pbs", ["-lselect=2:ncpus=4:mpiprocs=4:mem=1", "mb:cpu", "=1:30:00", "-Am1 -qbig"]),
        ("flux", ["--nodes=2 --exclusive --time-limit=90m", "--requires=cpu", "k=m1 --queue=big"]),
    ],
)
def test_the_table_of_a_site_and_the_options(answers, pgasbench, tmp_path, scheduler, parts):
    answers(pbsnodes="exit 1")
    table = 'account = "m1"\nqueue = "debug"\nconstraint = "cpu"\noptions = "-x a=b"'
    (tmp_path / "pgasbench.toml").write_text(f"[scheduler]\n{table}")
    done = pgasbench(*SMALL, "--scheduler", scheduler, "--queue", "big", "--time", "90")
    assert done.returncode == 0, done.stderr
    assert [part for part in [*parts, " -xa=b "] if part not in done.stdout] == []


@pytest.mark.parametrize(
    ("table", "option", "programs"),
    [
        ('name = "slurm"', "-pbig", {"sinfo": saying("512\n2000\n")}),
        ('name = "slurm"', "--mem=2000M", {}),
        ('name = "pbs"', "-V", {"pbsnodes": saying("  resources_available.mem = 2048000kb\n")}),
        ('name = "flux"\nmemory = "2.1GB"', "-v", {}),
    ],
)
def test_what_no_node_holds_is_refused(answers, pgasbench, tmp_path, table, option, programs):
    answers(**programs)
    (tmp_path / "pgasbench.toml").write_text(f"[scheduler]\n{table}")
    assert pgasbench(*SMALL, f"--option={option}").returncode == 0
    done = pgasbench(*SMALL[:-1], f"--option={option}", "--set", "size=16MiB")
    assert (done.returncode, "a job can get 2.1 GB" in done.stderr) == (2, True)


def test_a_faulty_option_of_the_table_is_refused_with_its_place(tmp_path):
    (tmp_path / "s.toml").write_text('[scheduler]\npartition = "a"\noptions = ["--qos", "debug"]')
    with pytest.raises(Refused, match=r"s\.toml, scheduler\.options: 'debug' is not an option"):
        read_config(tmp_path / "s.toml")


def test_an_option_and_its_value_become_one_word():
    given = ["-l", "a=b c", "-q debug", "--qos high", "--comment=a b"]
    assert one_word_each(given) == ["-la=b c", "-qdebug", "--qos=high", "--comment=a b"]
    with pytest.raises(Refused, match="'high' is not an option"):
        one_word_each(["--qos", "high"])


@pytest.mark.parametrize(
    ("node", "variables", "ppn"),
    [
        ("256 2 64", {}, 128),
        ("256 2 128", {}, 256),
        ("256 2 64", {"SLURM_TASKS_PER_NODE": "8(x2)"}, 8),
        ("256 2 64", {"SLURM_NTASKS_PER_NODE": "256"}, 256),
    ],
)
def test_slurms_default_ppn_counts_cores(answers, monkeypatch, node, variables, ppn):
    answers(sinfo=saying(node))
    counts = dict.fromkeys(("SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"), "256(x2)")
    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "n[1-2]"}
    for name, value in (job | counts | variables).items():
        monkeypatch.setenv(name, value)
    assert allocation().ppn == ppn


@pytest.mark.parametrize("is_own", [True, False])
def test_the_users_own_instance_of_flux_is_an_allocation(answers, monkeypatch, tmp_path, is_own):
    cores = [{"rank": "0-2", "children": {"core": "0-3,8"}}]
    granted = json.dumps({"execution": {"R_lite": cores, "nodelist": ["t[9-10]", "t4"]}})
    owner = os.getuid() + (not is_own)
    answers(flux=f'[ "$1" = getattr ] && echo {owner} && exit\n{saying(granted)}')
    monkeypatch.setenv("FLUX_URI", f"local://{tmp_path}")
    monkeypatch.setattr(flux, "threads_per_core", lambda: 2)
    assert allocation() == (
        Allocation(("t9", "t10", "t4"), 5, 10, None, "Flux") if is_own else None
    )


@pytest.mark.parametrize(
    ("answer", "number"),
    [("Submitted batch job 41\n", "41"), ("Hi\nSubmitted batch job 41 on cluster b\n", "41;b")],
)
def test_the_long_answer_of_sbatch_names_the_job(answers, tmp_path, answer, number):
    answers(sbatch=saying(answer))
    stored(tmp_path, "slurm", "")
    assert [job.number for job in send(tmp_path, load(tmp_path), ["nodes-2"])] == [number]


@pytest.mark.parametrize(
    ("sbatch", "stage"),
    [
        (saying("Thank you\n"), "unknown"),
        (saying("41\n2026\n"), "unknown"),
        (saying("", "Socket timed out on send/recv operation", 1), "unknown"),
        (saying("", "Invalid account", 1), "not sent"),
    ],
)
def test_a_job_that_may_be_queued_is_not_sent_twice(answers, tmp_path, sbatch, stage):
    answers(sbatch=sbatch)
    stored(tmp_path, "slurm", "")
    with pytest.raises(Refused):
        list(send(tmp_path, load(tmp_path), ["nodes-2"]))
    assert [each.stage for each in job_statuses(tmp_path)] == [stage]
