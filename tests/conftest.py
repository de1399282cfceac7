import os
from pathlib import Path

import pytest

# A test that falls back on the default model fails, rather than download gigabytes or call a server.
os.environ["NSPLAN_MODEL"] = "local:./tests-must-name-their-model"


@pytest.fixture(scope="session")
def data_folder():
    """Outside test data; docs/benchmarks.md says where to get it."""
    folder = Path(os.environ.get("NSPLAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("outside test data not found; set NSPLAN_DATA to its folder")
    return folder
