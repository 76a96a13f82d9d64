"""Variables and labels as people type them, on the command line and in a study."""

import shlex

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.toml_input import validated
from pgasbench.results.repeat import repeat_line
from pgasbench.study.environment import combinations
from pgasbench.study.study import Study
from synthetic import launches


def read(env):
    return validated(Study, {"env": env}, "").env


@pytest.mark.parametrize(
    ("given", "values"),
    [
        (["UCX_X=1, 2,1"], ("1", "2")),
        (['UCX_X="sm,self", tcp'], ("sm,self", "tcp")),
        (["UCX_X=,a=b:c"], ("", "a=b:c")),
        (["UCX_X=1k..4k"], ("1024", "2048", "4096")),
        (["UCX_X=../lib"], ("../lib",)),
        ({"UCX_X": "1,2"}, ("1", "2")),
        ({"UCX_X": ["sm,self", 2]}, ("sm,self", "2")),
        ({"UCX_X": 0}, ("0",)),
    ],
)
def test_values(given, values):
    assert read(given) == {"UCX_X": values}
    assert read(Study(env=given).model_dump(mode="json")["env"]) == {"UCX_X": values}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["UCX_X"], "NAME=A,B"),
        (["UCX_X=1", "UCX_X=2"], "named twice"),
        (["size=8"], "--set"),
        (["A B=1"], "no variable's name"),
        (["MY_TOKEN=1"], "secret"),
        (["FI_AUTH_KEY=1,90210"], "secret"),
        (["CXXFLAGS=-O0,-O3"], "same binary"),
        (["OMPI_CXXFLAGS=-O0,-O3"], "same binary"),
        (["MPICH_CXX=g++,clang++"], "same binary"),
        (["UCX_X=a\nb"], "control character"),
        (['UCX_X="a'], "double quotes"),
        ({"UCX_X": True}, "in quotes"),
        ({"UCX_X": []}, "in quotes"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(Refused, match=words):
        read(given)


def test_only_plain_whole_numbers_become_numbers():
    found = list(combinations({"A": ["8", "16"], "B": ["08", "1"]}))
    assert found == [{"A": a, "B": b} for a in (8, 16) for b in ("08", "1")]


@pytest.mark.parametrize("value", ["sm,self", "", 'a "b" $(c)', 4096])
def test_the_line_that_repeats_a_case_gives_its_value_back(value):
    (sample,) = launches("put", "sos", [None], parameters={"size": 8, "UCX_X": value})
    words = shlex.split(repeat_line(sample, {}))
    assert read([words[words.index("--env") + 1]]) == {"UCX_X": (str(value),)}


def test_a_label_is_any_line_of_text():
    label = "Zo\u00eb's run \U0001f469\u200d\U0001f4bb"
    assert validated(Study, {"label": f" {label}\n"}, "").label == label
    with pytest.raises(Refused, match="control characters"):
        validated(Study, {"label": "\x1b[2J"}, "")
