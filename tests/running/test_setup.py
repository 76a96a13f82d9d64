"""All that can change a launch is recorded, and `report`, `compare` and `resume` agree on it."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pgasbench.analysis.reading import keep_setups_apart
from pgasbench.analysis.regression import setup_differences
from pgasbench.base.errors import Notice
from pgasbench.batch.script import _carried
from pgasbench.launch.choice import Choice
from pgasbench.launch.launch import Launch
from pgasbench.results.records import Layout
from pgasbench.running.preparation import describe_run
from pgasbench.running.studies import _changes
from pgasbench.study.study import Study
from synthetic import launches, run

STUDY = Study()


@pytest.fixture
def mpi(stacks, monkeypatch, tmp_path):
    usable = next(each for each in stacks.values() if each.stack.runtime == "mpi")
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return usable


@pytest.fixture
def describe(mpi, planner):
    def describe(usable=mpi, study=STUDY):
        launch = Launch(usable.stack, usable.binary, [planner.case(Layout(2), "rate/put")], study)
        return describe_run(study, [launch], Choice((usable,), ()), planner, resumable=True)

    return describe


def assert_told_apart(before, after, part):
    name = before.stacks[0].name
    runs = [replace(run(launches("put", name, [1])), info=info) for info in (before, after)]
    (row,) = setup_differences(runs[:1], runs[1:])
    assert row[0] in (part, f"{name}: {part}")
    (warning,) = list(keep_setups_apart(runs))[1].warnings
    assert f"in its {part}," in warning
    (change,) = _changes(before, after)
    assert part in change


def test_the_same_set_up_twice_is_one(describe):
    assert _changes(describe(), describe(study=Study(bind="core"))) == []


def test_the_binding_and_the_launcher_s_arguments(describe, mpi):
    assert_told_apart(describe(), describe(study=Study(bind="none")), "bind")
    over_tcp = mpi.stack.but(launcher_arguments=("-genv", "UCX_TLS", "tcp,self"))
    assert_told_apart(describe(), describe(replace(mpi, stack=over_tcp)), "launcher")


def test_a_library_that_was_rebuilt_in_its_place(describe, mpi):
    path, size = min(mpi.libraries.items())
    assert Path(path).stat().st_size == size
    rebuilt = replace(mpi, libraries=mpi.libraries | {path: size + 8})
    assert_told_apart(describe(), describe(rebuilt), "libraries")


def test_a_setting_of_the_system(describe):
    before = describe()
    after = before.but(machine=before.machine.but(settings="huge_pages=sometimes"))
    assert_told_apart(before, after, "settings")


def test_a_settings_file_in_the_home_folder(describe, tmp_path):
    infos = [describe()]
    for threshold in "1", "2":
        (tmp_path / "ucx.conf").write_text(f"UCX_RNDV_THRESH={threshold}\n")
        infos.append(describe())
        assert_told_apart(*infos[-2:], "settings files")


def test_two_folders_of_one_name_and_then_a_file_in_one(describe, monkeypatch, tmp_path):
    infos = []
    for side in "old", "new":
        (folder := tmp_path / side / "conf").mkdir(parents=True)
        monkeypatch.setenv("UCX_CONFIG_DIR", str(folder))
        infos.append(describe())
    assert_told_apart(*infos, "$UCX_CONFIG_DIR")
    (folder / "ucx.conf").write_text("UCX_TLS=tcp\n")
    assert_told_apart(infos[1], describe(), "$UCX_CONFIG_DIR")
    assert str(tmp_path) not in infos[0].model_dump_json()


def test_a_log_that_a_variable_names_may_grow(describe, monkeypatch, tmp_path):
    monkeypatch.setenv("UCX_LOG_FILE", str(tmp_path / "log"))
    before = describe()
    (tmp_path / "log").write_text("a line")
    assert _changes(before, describe()) == []


@pytest.mark.parametrize("by_name", [False, True])
def test_a_preloaded_library_and_its_next_build(describe, monkeypatch, tmp_path, by_name):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/nowhere:{tmp_path}")
    infos, library = [describe()], tmp_path / "libprofiler.so"
    for source in "int one;", "int other;":
        line = ["g++", "-shared", "-x", "c", "-", "-o", library]
        subprocess.run(line, input=source, text=True, check=True)
        with monkeypatch.context() as preloading:
            preloading.setenv("LD_PRELOAD", library.name if by_name else str(library))
            infos.append(describe())
        assert_told_apart(*infos[-2:], "$LD_PRELOAD")
    assert "libprofiler.so" in infos[1].stacks[0].identity["$LD_PRELOAD"]


def test_an_option_is_no_secret_for_its_name_alone(describe, monkeypatch):
    before, name = describe(), "MPIR_CVAR_CH4_OFI_ENABLE_MR_PROV_KEY"
    monkeypatch.setenv(name, "1")
    assert_told_apart(before, describe(), f"${name}")
    monkeypatch.setenv("FI_AUTH_KEY", "90210")
    with pytest.warns(Notice, match="leave out FI_AUTH_KEY"):
        carried = _carried()
    assert (carried[name], "FI_AUTH_KEY" in carried) == ("1", False)


def test_values_that_are_not_stored_are_told_apart(describe, monkeypatch):
    infos = []
    for value in "first-word", "Jos\udce9":
        monkeypatch.setenv("UCX_NOTE", value)
        infos.append(describe())
    assert_told_apart(*infos, "$UCX_NOTE")
    assert not any(word in x.model_dump_json() for x in infos for word in ("first-word", "Jos"))
