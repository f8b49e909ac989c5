import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which keeps its own licences and so lives beside the project."""
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared are absent")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    return json.loads((shared / "reference.json").read_text())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ROOTN_NO_SKIPS"):
        report.outcome = "failed"
    return report
