import pytest

from ladder.cli.tree import tree
from ladder.data import RULES, Variant
from ladder.errors import LadderError
from ladder.storage.files import write_records


@pytest.fixture
def run(tmp_path):
    def node(name, problem, parent, depth, status="kept", **fields):
        return Variant(
            id=name, problem=problem, root="a", parent=parent, depth=depth, status=status, **fields
        )

    rows = [
        node("a", "x*exp(2*x)", None, 0, pass_rate=0),
        Variant(id="b", problem="x**x", root="b", status="unsolvable", pass_rate=0),
        node("1", "x*exp(x)", "a", 1, "duplicate", pass_rate=0.125),
        node("2", "exp(2*x)", "a", 1, pass_rate=0.5, writer=RULES),
        node("3", "exp(x)", "1", 2, pass_rate=1),
        node("4", "\x1b[2Jx", "a", 1, "unparsable"),
    ]
    write_records(tmp_path / "screened.jsonl", rows)
    return tmp_path


def test_trees_show_pass_rates_writers_and_the_way_to_every_kept_node(run, capsys):
    tree(run)
    assert capsys.readouterr().out.splitlines() == [
        "a: x*exp(2*x)  pass 0%",
        "├─ x*exp(x)  pass 12%  [duplicate]",
        "│  └─ exp(x)  pass 100%",
        "└─ exp(2*x)  pass 50%  [by rule]",
        "b: x**x  pass 0%  [unsolvable]  (nothing in this tree was solved)",
    ]


def test_dropped_rows_are_shown_on_request_with_control_characters_spelt_out(run, capsys):
    tree(run, root="a", everything=True)
    assert capsys.readouterr().out.splitlines()[-1] == r"└─ \x1b[2Jx  [unparsable]"


def test_a_wrong_folder_or_root_is_explained(run):
    with pytest.raises(LadderError, match="Give the --out folder"):
        tree(run / "elsewhere")
    with pytest.raises(LadderError, match="no root with the id 'c'"):
        tree(run, root="c")
