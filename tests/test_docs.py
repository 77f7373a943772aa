import re
from typing import get_args, get_type_hints

import pytest

from tests.support import ROOT
from wmocc.settings import Settings


def settings_table():
    rows = ["| Setting | Default | |", "|---|---|---|"]
    hints = get_type_hints(Settings, include_extras=True)
    for name, default in Settings().get_params().items():
        shown = ", ".join(default) if isinstance(default, tuple) else default
        kind, field = get_args(hints[name])
        choices = [f"`{each}`" for each in get_args(kind) if isinstance(each, str)]
        listed = f" One of {', '.join(choices)}." if choices else ""
        rows.append(f"| `{name}` | {shown} | {field.description}{listed} |")
    return "\n".join(rows)


def test_the_settings_table_follows_their_declaration():
    table = settings_table()
    assert table in (ROOT / "docs/detector.md").read_text(), f"Replace it with:\n{table}"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
