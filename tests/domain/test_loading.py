import re

import pytest

import ladder
from ladder.config import load_config
from ladder.config.admission import check_config
from ladder.curriculum.draws import ProblemSampler
from ladder.data import Variant
from ladder.domain import Prompts, load_domain
from ladder.errors import LadderError, UnreadableError

REVERSE = "def check(problem, answer): return answer == problem[::-1]"
EMPTY_CLASS = "import ladder\nclass check(ladder.Domain): ..."


def test_a_function_gets_every_other_member_by_default(mine):
    domain = mine(REVERSE).load_domain()

    assert domain.read("  What is 2+2?\n") == "What is 2+2?"
    assert domain.fingerprint("What is 2+2?") == domain.fingerprint("what  is 2 + 2")
    assert domain.fingerprint("What is 2+2?") != domain.fingerprint("What is 2-2?")
    assert (domain.size("abc"), domain.rewrite("abc"), domain.prompts) == (3, (), Prompts())
    assert domain.is_related("an easier problem in more words", "hard")
    with pytest.raises(UnreadableError):
        domain.read(" ")


def test_a_class_overrides_what_it_needs_and_takes_options(mine):
    source = """
        import ladder

        class Count(ladder.Domain):
            def __init__(self, letter): self.letter = letter
            def verify(self, problem, answer): return answer == str(self.size(problem))
            def size(self, problem): return problem.count(self.letter)
    """
    config = mine(source, "domain_options.letter=a", name="Count")
    domain = config.load_domain()

    assert ladder.verify("banana", 3, domain=config.domain, domain_options={"letter": "a"})
    assert not ladder.verify("banana", 3, domain=config.domain, domain_options={"letter": "n"})
    assert domain.is_related("a much longer text", "aa")
    assert not domain.is_related("aaa", "a much longer text")


def test_the_curriculum_starts_with_what_the_domain_calls_small():
    variants = [Variant(id=text, problem=text, root=text) for text in ("9" * 2, "1" * 30)]
    curriculum = ProblemSampler(variants, problems_per_step=1, seed=0, size=lambda text: int(text[0]))

    rates = curriculum.estimates(1)
    assert rates["1" * 30] > rates["9" * 2]


def test_a_module_is_found_on_the_path_and_a_file_may_import_its_neighbours(mine, tmp_path, monkeypatch):
    (tmp_path / "beside_mine.py").write_text(REVERSE)
    assert ladder.verify("ab", "ba", domain=mine("from beside_mine import check").domain)

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "on_the_path.py").write_text(REVERSE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert ladder.verify("ab", "ba", domain="on_the_path:check")


@pytest.mark.parametrize(
    ("source", "overrides", "message"),
    [
        ("def grade(problem, answer): ...", [], "no function or class 'check'. It has: grade."),
        ("def check(answer): ...", [], "must take the problem and the answer first"),
        ("def check(", [], "SyntaxError"),
        ("\nimport absent_library", [], "mine.py, line 2)"),
        ("class check: ...", [], "Write `class check(ladder.Domain):`"),
        (EMPTY_CLASS, [], "needs a method verify"),
        (REVERSE, ["domain_options.depth=2"], "takes no option 'depth'"),
        (EMPTY_CLASS, ["domain_options.depth=2"], "unexpected keyword argument 'depth'"),
        (REVERSE, ["domain=absent.py:check"], "absent.py does not exist"),
        (REVERSE, ["domain=absent_module:check"], "Install its package, or name a file"),
        (REVERSE, ["domain=s3://bucket/mine.py:check"], "code is never downloaded"),
        (REVERSE, ["domain=mine.py"], "give FILE.py:NAME or MODULE:NAME"),
    ],
)
def test_a_domain_that_cannot_be_loaded_says_why(mine, source, overrides, message):
    with pytest.raises(LadderError, match=re.escape(message)):
        mine(source, *overrides).load_domain()


def test_a_config_opens_with_an_installed_class_that_is_no_domain_but_starts_no_work(tmp_path, monkeypatch):
    (tmp_path / "plain_class.py").write_text("class Plain:\n    def verify(self, problem, answer): ...")
    (tmp_path / "plain-1.dist-info").mkdir()
    (tmp_path / "plain-1.dist-info/METADATA").write_text("Name: plain\nVersion: 1")
    (tmp_path / "plain-1.dist-info/entry_points.txt").write_text(
        "[ladder.domains]\nplain = plain_class:Plain"
    )
    monkeypatch.syspath_prepend(tmp_path)

    config = load_config({"model": "-", "domain": "plain"})

    with pytest.raises(LadderError, match=r"must subclass ladder\.Domain"):
        check_config(config)


def test_reading_a_config_imports_nothing_and_loading_takes_the_users_word(tmp_path):
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{REVERSE}")
    name = f"{tmp_path / 'theirs.py'}:check"
    config = load_config({"model": "-", "domain": name, "verifier": {"protocol": "exact"}})

    with pytest.raises(LadderError, match="name it yourself: --set domain="):
        config.replace({"seed": 1}).load_domain()
    assert not (tmp_path / "ran").exists()

    load_config({"model": "-"}, [f"domain={name}"])
    load_domain(name)
    assert (tmp_path / "ran").exists()
