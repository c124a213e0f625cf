"""The hooks that `pytest --devlog` adds. They need pytest 8, so the plugin imports them only on demand."""

from collections.abc import Generator
from typing import Any

import pytest

from devlog import _session
from devlog._errors import KernelFailure
from devlog._library import bridge, take_report


class Checks:
    """Waits for the GPUs after each phase of a test, so that what went wrong belongs to that phase."""

    def __init__(self) -> None:
        self.faults = 0
        self.faulted_in = ""

    def check(self, item: pytest.Item, phase: str) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        try:
            result = yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            failure = self.take(item)
            if failure is not None and isinstance(error, pytest.skip.Exception):
                raise failure from None
            if failure is not None and str(failure) != str(error):
                item.add_report_section(phase, "devlog", str(failure))
            elif failure is None and self.faulted_in not in ("", item.nodeid):
                item.add_report_section(
                    phase, "devlog", f"A GPU faulted in {self.faulted_in}, and has been unusable since."
                )
            raise
        failure = self.take(item)
        if failure is not None:
            raise failure
        return result

    def take(self, item: pytest.Item) -> KernelFailure | None:
        _session.settle()
        report = ""
        if (faults := bridge().count_faults()) > self.faults:
            self.faults, self.faulted_in = faults, item.nodeid
            report = _session.take_fault() or take_report(again=True)
        failures, description = _session.take_failures()
        return KernelFailure(report.rstrip() or description, failures) if report or description else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self.check(item, "setup"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self.check(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        return (yield from self.check(item, "teardown"))
