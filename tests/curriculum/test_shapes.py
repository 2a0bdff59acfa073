import pytest

from ladder.curriculum.shapes import shape, skeleton, template


@pytest.mark.parametrize(
    ("other", "shared"),
    [
        ("x**2*sin(x/4) - 7*x", [template, shape, skeleton]),
        ("x**3*sin(x) - 5*x", [shape, skeleton]),
        ("-x**(1/2)*sin(x**2) + x/3", [skeleton]),
        ("x**2*cos(3*x) - 5*x", []),
        ("x**2*sin(3*x + 1) - 5*x", []),
    ],
)
def test_the_closer_two_problems_are_the_more_keys_they_share(other, shared):
    assert [key for key in (template, shape, skeleton) if key(other) == key("x**2*sin(3*x) - 5*x")] == shared


def test_the_base_of_a_power_is_no_coefficient():
    assert len({skeleton(text) for text in ("x*2**x", "x/2**x", "x*x")}) == 3
