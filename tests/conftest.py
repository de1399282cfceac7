import logging
import os
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.programs.process import UnavailableError
from tests.models.stub import Stub

# A test that falls back on the default model fails, rather than download gigabytes or call a server.
os.environ["NSPLAN_MODEL"] = "local:./tests-must-name-their-model"

LOCAL = [
    "huggingface_hub",
    "llguidance",
    "onnx",
    "onnx_ir",
    "onnxruntime",
    "onnxruntime_genai",
    "sentence_transformers",
    "tokenizers",
    "torch",
    "transformers",
]
# The `dev` extra brings these only where they have a wheel. A test that misses one is skipped.
OPTIONAL = {
    "mcp": "the 'mcp' extra",
    "up_fast_downward": "Fast Downward",
    "kairos": "Kairos",
    "textworld": "the 'alfworld' extra",
    "minigrid": "minigrid (the 'babyai' extra)",
    "pybullet": "PyBullet (the 'sim' extra)",
    **dict.fromkeys(LOCAL, "the 'local' extra"),
}


@pytest.fixture
def stub():
    server = Stub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.stop()


def is_missing(module):
    return packaged_driver() is None if module == "up_fast_downward" else find_spec(module) is None


def missing_behind(error):
    """The optional module whose absence caused this error, if any."""
    while error is not None:
        module = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else None
        module = "up_fast_downward" if isinstance(error, UnavailableError) else module
        if module in OPTIONAL and is_missing(module):
            return module
        error = error.__cause__ or error.__context__
    return None


def skip_if_missing(report, node, error):
    if report.failed and (module := missing_behind(error)):
        report.outcome = "skipped"
        report.longrepr = (str(node.path), 1, f"Skipped: needs {OPTIONAL[module]}")
    return report


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for module in filter(is_missing, mark.args):
            pytest.skip(f"needs {OPTIONAL[module]}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return skip_if_missing((yield), item, call.excinfo and call.excinfo.value)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return skip_if_missing(report, collector, report.call.excinfo.value if report.failed else None)


def pytest_terminal_summary(terminalreporter):
    if absent := dict.fromkeys(name for module, name in OPTIONAL.items() if is_missing(module)):
        terminalreporter.write_line(f"Not installed here, so their tests are skipped: {', '.join(absent)}")


@pytest.fixture(scope="session")
def data_folder():
    """Outside test data; docs/benchmarks.md says where to get it."""
    folder = Path(os.environ.get("NSPLAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("outside test data not found; set NSPLAN_DATA to its folder")
    return folder


@pytest.fixture(autouse=True)
def quiet_logger_afterwards():
    """The command line turns logging on, and pytest would then keep every later test's records."""
    logger = logging.getLogger("nsplan")
    level, handlers = logger.level, list(logger.handlers)
    yield
    logger.setLevel(level)
    logger.handlers = handlers
