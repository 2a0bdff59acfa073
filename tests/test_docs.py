"""The manual's links, paths and generated page agree with the repository."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
SOURCE_FOLDERS = ("src", "charts", "components", "pipelines", "benchmarks", "examples")
SOURCE_SUFFIXES = (".py", ".yaml", ".tpl", ".txt", ".html", ".json")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in links(ROOT / "README.md")}

    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= linked


def test_every_page_that_the_source_or_the_chart_names_exists():
    missing = []
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix not in SOURCE_SUFFIXES:
                continue
            for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(encoding="utf-8")):
                if not resolves(link, ROOT / "README.md"):
                    missing.append(f"{path.relative_to(ROOT)}: {link}")

    assert missing == []


def test_every_source_path_and_function_in_the_architecture_page_exists():
    """A path is from the repository's root or from `src/ladder/`, and may end in `:NAME`."""
    named = re.findall(r"`([\w./]+(?:/|\.py|\.tpl|\.toml))(?::([\w.]+))?`", prose(DOCS / "architecture.md"))
    missing = []
    for path, definition in named:
        source = ROOT / path if (ROOT / path).exists() else ROOT / "src" / "ladder" / path
        if not source.exists():
            missing.append(path)
            continue
        for name in filter(None, definition.split(".")):
            if not re.search(rf"\b(def|class) {name}\b", source.read_text(encoding="utf-8")):
                missing.append(f"{path}:{definition}")

    assert named
    assert missing == []


@pytest.mark.slow
def test_the_reference_is_what_the_code_generates():
    subprocess.run([sys.executable, "-m", "docs.reference", "--check"], cwd=ROOT, check=True)
