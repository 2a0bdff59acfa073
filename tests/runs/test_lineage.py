import pytest

from ladder.config import load_config
from ladder.data import Problem, Variant
from ladder.errors import LadderError
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.storage.files import write_records
from tests.runs.test_dependencies import claim

PLAN = Plan(load_config("smoke"), [Problem(id="1", problem="x"), Problem(id="2", problem="x**2")], [])


def folder_with(path, **files):
    claim(folder := RunFolder(path), PLAN)
    for name, problems in files.items():
        roots = [Variant(id=str(n), problem=text, root=str(n)) for n, text in enumerate(problems, start=1)]
        write_records(getattr(folder, name), [*roots, Variant(id="v", problem="1", root="1", depth=1)])
    return folder


@pytest.mark.parametrize(
    "files",
    [{"variants": ["x", "x**3"]}, {"variants": ["x"]}, {"variants": ["x", "x**2"], "screened": ["sin(x)"]}],
)
def test_variants_of_other_roots_are_refused_and_made_again_on_request(files, tmp_path):
    folder = folder_with(tmp_path, **files)

    with pytest.raises(LadderError, match=r"(?s)grown from other roots.*--redo"):
        claim(folder, PLAN)
    assert folder.variants.exists()

    claim(folder, PLAN, redo=True)
    assert not folder.variants.exists()
    assert not folder.screened.exists()


def test_a_tree_may_be_taken_out_of_the_screened_variants(tmp_path):
    folder = folder_with(tmp_path, variants=["x", "x**2"], screened=["x"])

    claim(folder, PLAN)

    assert folder.screened.exists()


def test_a_variant_with_a_column_named_depth_is_not_taken_for_a_root(tmp_path):
    folder = folder_with(tmp_path)
    roots = [Variant(id=root.id, problem=root.problem, root=root.id) for root in PLAN.roots]
    variant = Variant(id="v", problem="1", root="1", depth=1, columns={"depth": 0})
    write_records(folder.variants, [*roots, variant])

    claim(folder, PLAN, redo=True)

    assert folder.variants.exists()
