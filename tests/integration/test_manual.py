"""The manual's examples and links."""

import re

import pytest

from tests.harness.policies import variables_for
from tests.harness.proxy import ROOT, command

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_policy_is_valid_and_draws_no_warning(tmp_path):
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    policies = [block for block in blocks if not block.startswith("apiVersion")]
    assert len(policies) > 15
    for policy in policies:
        (tmp_path / "p.yaml").write_text(policy)
        result = command("check", tmp_path / "p.yaml", **variables_for(tmp_path / "p.yaml"))
        assert (result.returncode, re.findall(r"p\.yaml:\d.*", result.stdout + result.stderr)) == (0, []), policy


@every_page
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"
