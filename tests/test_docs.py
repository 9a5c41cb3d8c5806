"""The docs' tables of settings match the schema. Running this file rewrites them."""

import re
from pathlib import Path

import pytest

from chancezero.agents import SEARCHES
from chancezero.configs.reference import settings_table
from chancezero.configs.schema import Config
from chancezero.evaluation.sweeps.grid import CellSettings, SweepSettings
from chancezero.rules import Rules

ROOT = Path(__file__).parents[1]
TABLES = {
    "config": Config,
    "rules": Rules,
    "sweep": SweepSettings,
    "cell": CellSettings,
    **SEARCHES,
}
PAGES = [page.name for page in sorted(ROOT.glob("docs/*.md")) if "<!-- table" in page.read_text()]


def up_to_date(page):
    return re.sub(
        r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + settings_table(TABLES[found[2]]) + found[3],
        (ROOT / "docs" / page).read_text(),
        flags=re.DOTALL,
    )


@pytest.mark.parametrize("page", PAGES)
def test_the_tables_match_the_schema(page):
    assert "| key | default |" in (ROOT / "docs" / page).read_text()
    assert (ROOT / "docs" / page).read_text() == up_to_date(page)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page.parent / (target or page.name), anchor)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
    ]
    assert any(anchor for _, anchor in links)
    assert [file for file, _ in links if not file.exists()] == []
    assert [link for link in links if link[1] and link[1] not in anchors(link[0])] == []


if __name__ == "__main__":
    for name in PAGES:
        (ROOT / "docs" / name).write_text(up_to_date(name))
