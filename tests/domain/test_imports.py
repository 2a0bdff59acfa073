"""The digest of the user's own modules that a checker imports."""

import shutil

import pytest

from ladder.domain.code import imports_digest, trust

FILES = {
    "graded.py": "import json, numpy, ladder, absent, first\ndef check(p, a):\n    from tools import late\n",
    "first.py": "import graded\nfrom tools.deep import thing\nimport loose.part\n",
    "tools/__init__.py": "",
    "tools/late.py": "raise SystemExit('never run')\n",
    "tools/deep.py": "from . import sibling\nfrom .inner.leaf import *\nthing = 1\n",
    "tools/sibling.py": "not Python at all",
    "tools/inner/__init__.py": "",
    "tools/inner/leaf.py": "from ..above import name\n",
    "tools/above.py": "",
    "loose/part.py": "",
    "tools/unused.py": "",
    "unused.py": "",
}


@pytest.fixture
def folder(tmp_path):
    for name, source in FILES.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(source)
    return tmp_path / "code"


def digest_of(file):
    return imports_digest(trust(f"{file}:check"))


def edit(file):
    file.write_text(file.read_text() + "\n# edited\n")


@pytest.mark.parametrize("as_module", [False, True])
def test_the_digest_changes_with_each_imported_module_and_no_other(folder, monkeypatch, as_module):
    if as_module:
        monkeypatch.syspath_prepend(folder)
    checker, noticed = "graded" if as_module else folder / "graded.py", set()
    for name in FILES:
        before = digest_of(checker)
        edit(folder / name)
        if digest_of(checker) != before:
            noticed.add(name)

    assert FILES.keys() - noticed == {"graded.py", "unused.py", "tools/unused.py"}


def test_a_checker_in_a_package_depends_on_its_relative_imports_and_on_the_package(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    digests = {digest_of("tools.deep")}
    for name in ("tools/__init__.py", "tools/sibling.py"):
        edit(folder / name)
        digests.add(digest_of("tools.deep"))

    assert len(digests) == 3


def test_the_digest_stays_when_the_files_move_together(folder, tmp_path):
    before = digest_of(folder / "graded.py")

    assert digest_of(shutil.move(folder, tmp_path / "moved") / "graded.py") == before


def test_libraries_and_ladder_itself_do_not_count(folder):
    (folder / "plain.py").write_text("import json, numpy.linalg, ladder.errors")

    assert digest_of(folder / "plain.py") == digest_of(folder / "unused.py") is not None


def test_an_installed_domain_has_no_digest():
    assert imports_digest("integration") is None
