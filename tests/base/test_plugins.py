"""A back end's name belongs to one class."""

import pytest

from pgasbench.base.plugins import NameTaken, by_name


class First:
    names = ("acme", "acme-2")


class Second:
    names = ("other", "acme-2")


def test_a_back_end_is_found_by_each_of_its_names():
    first = First()
    assert by_name("library", [first], lambda library: library.names) == {
        "acme": first,
        "acme-2": first,
    }


def test_a_name_that_is_used_twice_is_refused_with_both_files():
    with pytest.raises(NameTaken) as raised:
        by_name("library", [First(), Second()], lambda library: library.names)
    assert (raised.value.kind, raised.value.name) == ("library", "acme-2")
    assert f"by class First in {__file__} and by class Second in {__file__}." in str(raised.value)
