"""The base of the Python package's GPU tests. They use the build's package, or the wheel installed in $DEVLOG_SITE."""

import os
import sys
import textwrap

from harness import BUILD, COMPILE_SECONDS, PROGRAMS, GpuTest

SITE = os.environ.get("DEVLOG_SITE", BUILD / "python")


class PythonTest(GpuTest):
    def setUp(self):
        super().setUp()
        paths = [SITE, PROGRAMS, *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment.update(
            PYTHONPATH=":".join(map(str, paths)),
            TRITON_CACHE_DIR=self.scratch / "triton",
            TORCHINDUCTOR_CACHE_DIR=self.scratch / "inductor",
        )
        self.script = self.scratch / "script.py"

    def python(self, *parts, under=(), **options):
        """Runs the parts as one script, whose own assertions are part of the test."""
        self.script.write_text("".join(map(textwrap.dedent, parts)))
        return self.execute(*under, sys.executable, self.script, timeout=COMPILE_SECONDS, **options)
