"""Every link within the manual leads somewhere, and every page can be reached."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2].resolve()
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r'(?:]\(|src=")([^)"\s]+)', re.sub(r"`[^`\n]*`", "", prose(page))):
        if ":" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


def test_every_page_that_the_code_names_exists():
    sources = (
        file
        for folder in ("daemon", "training", "firmware_bridge")
        for file in ROOT.glob(f"{folder}/**/*.py")
    )
    named = {name for file in sources for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]
