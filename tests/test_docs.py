"""The manual's links lead somewhere, and its tutorial works as it is printed."""

import os
import re
import shutil

from harness import ROOT, STAVE, execute

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_a_page_and_its_heading():
    assert not [(page.name, target.name, anchor) for page in PAGES for target, anchor in links(page)
                if not target.exists() or (anchor and anchor not in anchors(target))]


def test_the_contents_list_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert {page.name for page in PAGES if page not in listed} == {"README.md"}


def test_the_tutorial(tmp_path):
    shutil.copy(ROOT / "examples" / "in.slab", tmp_path)
    path = {"PATH": f"{STAVE.parent}:{os.environ['PATH']}"}
    before, profile, prediction, after, difference = (
        execute("sh", "-ec", f"exec 2>&1\n{commands}", cwd=tmp_path, env=path).stdout
        for commands in re.findall(r"(?s)```sh\n(.*?)```", (DOCS / "tutorial.md").read_text()))
    assert "Load imbalance: rank 0" in before and re.search(r"Cause +PairLJCut::compute", before)
    assert "MPI_Send" in profile and "With all computing balanced" in prediction
    assert "complete" in after
    old, new = re.search(r"Load balance +(\d+) % +(\d+) %", difference).groups()
    assert int(old) < 70 < int(new)
