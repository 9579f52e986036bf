import re

from docs.tables import DOCS, current_pages


def test_the_tables_of_flows_and_checks_are_those_of_the_code():
    for path, text in current_pages().items():
        assert path.read_text(encoding="utf-8") == text, "run: python -m docs.tables"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")):
        for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (heading and heading not in anchors(target)):
                broken.append(f"{page.name}: {file}#{heading}")
    assert broken == []
