"""The pytest plugin. With --devlog, a failed check or a fault fails the test whose kernel it was."""

import pytest

from devlog import _session


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--devlog", action="store_true", help="fail a test if a kernel of its own fails a check or faults")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Starts ahead of the conftest files, which may use CUDA."""
    if early_config.known_args_namespace.devlog:
        _session.start()


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("devlog"):
        from devlog._pytest_checks import Checks

        _session.start()
        config.pluginmanager.register(Checks(), "devlog-checks")
