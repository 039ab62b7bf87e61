"""Files that restate what the source says must agree with it."""

import re
from pathlib import Path

import pytest
import yaml

from depth_perception import __all__ as exported
from depth_perception import __version__
from depth_perception.config import NodeConfig, RealSenseConfig
from depth_perception.io.messages.outputs import OUTPUTS
from depth_perception.utils.options import build
from docs import api, reference

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("depth_perception/**/*.md")]
)


def load(name):
    return yaml.safe_load((ROOT / name).read_text())


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("writer", [reference, api], ids=["reference", "api"])
def test_the_generated_pages_are_current(writer):
    assert writer.PAGE.read_text(encoding="utf-8") == writer.page(), "run make docs"


def test_the_api_page_has_every_exported_name():
    assert {name.lower() for name in exported} <= anchors(api.PAGE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_package_xml_has_the_version():
    assert f"<version>{__version__}</version>" in (ROOT / "package.xml").read_text()


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("mono", NodeConfig),
        ("rgbd", NodeConfig),
        ("stereo", NodeConfig),
        ("realsense", RealSenseConfig),
    ],
)
def test_parameter_files_hold_real_parameters(name, group):
    values = {}
    for key, value in load(f"config/{name}.yaml")["/**"]["ros__parameters"].items():
        values |= (
            {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        )
    assert build(group, values).backend in ("mono", "complete", "stereo")


@pytest.mark.parametrize("path", sorted(ROOT.glob("rviz/*")), ids=lambda path: path.name)
def test_rviz_listens_to_real_topics(path):
    assert load(path)
    topics = set(re.findall(r"depth_perception/([\w/]+)", path.read_text()))
    assert topics and topics <= {output.topic for output in OUTPUTS}
