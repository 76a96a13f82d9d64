"""A parameter that names a file: the study holds its hash, and a run's folder its copy."""

import shutil

import pytest
import tomli_w

from pgasbench.base.errors import Refused
from pgasbench.results.inputs import changed_inputs, content_hash
from pgasbench.results.records import ParameterInfo, PatternInfo, VariantInfo
from pgasbench.study import inputs
from pgasbench.study.composition import compose

TABLE = ParameterInfo(name="table", kind="file", default="none", help="")
VARIANT = VariantInfo(name="only", summary="", origin="", baseline=True)
PATTERN = PatternInfo(name="toy", summary="", unit="", parameters=(TABLE,), variants=(VARIANT,))
CONTENT = b"\xef\xbb\xbf1\r\n\xff"
HASH = content_hash(CONTENT)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, only_marked_tests_build):
    monkeypatch.setenv("PGASBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "My Table.txt").write_bytes(CONTENT)


def composed(target, *assignments):
    return compose([target], {}, assignments, [PATTERN])


def test_files_of_one_content_are_one_value(tmp_path):
    (tmp_path / "copy").write_bytes(CONTENT)
    study = composed("toy", f"table=My Table.txt,../{tmp_path.name}/copy,none")
    assert study.cases[0].set == {"table": (HASH, "none")}
    assert study.file_names == {HASH: "My Table.txt"}


def test_a_study_file_s_path_starts_at_its_folder_and_yields_to_an_option(tmp_path):
    (tmp_path / "studies").mkdir()
    study = '[[cases]]\npattern = "toy"\nset = { table = "%s" }\n'
    (tmp_path / "studies/a.toml").write_text(study % "../My Table.txt")
    (tmp_path / "studies/b.toml").write_text(study % "My Table.txt")
    assert composed("studies/a.toml").cases[0].set == {"table": (HASH,)}
    assert composed("studies/b.toml", "table=none").cases[0].set == {"table": ("none",)}
    with pytest.raises(Refused, match=r"studies/My Table\.txt is no file"):
        composed("studies/b.toml")


def test_a_copy_has_the_content_as_planned_and_serves_without_the_cache(tmp_path):
    study = composed("toy", "table=My Table.txt")
    (tmp_path / "My Table.txt").write_text("edited")
    hashes, sent = inputs.inputs_of(study), tmp_path / "sent"
    inputs.copy_inputs(hashes, sent)
    assert (sent / "inputs" / HASH).read_bytes() == CONTENT
    stored = study.model_dump(mode="json", exclude_defaults=True)
    (sent / "job.toml").write_text(tomli_w.dumps(stored))
    shutil.rmtree(tmp_path / "cache")
    received = composed("sent/job.toml")
    assert (received.cases, received.file_names) == (study.cases, study.file_names)

    assert changed_inputs(hashes, sent) == []
    (sent / "inputs" / HASH).write_text("edited")
    assert changed_inputs(hashes, sent) == [f"inputs/{HASH}"]
    with pytest.raises(Refused, match="is in the way"):
        inputs.require_room_for_inputs(study, sent)


def test_a_folder_or_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate((inputs.MOST_MIB << 20) + 1)
    with pytest.raises(Refused, match="above 64 MiB"):
        composed("toy", "table=large")
    with pytest.raises(Refused, match="is no file"):
        composed("toy", f"table={tmp_path}")
