"""Runs the *.test.yaml files under tests/pipelines."""

import pytest

from harness import ROOT

SUITES = ROOT / "tests/pipelines"


@pytest.mark.parametrize(
    "path", sorted(SUITES.rglob("*.test.yaml")), ids=lambda path: str(path.relative_to(SUITES))
)
def test_suite_passes(project, path):
    assert project.weir("test", path).stdout.endswith(" passed, 0 failed\n")
