"""A Python program on the fake driver, under `devlog run`: its launches' callers and arguments outlive it."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = """\
import ctypes as c, os, signal, sys
driver = c.CDLL(sys.argv[1])
kernel = (c.c_uint64 * 10000)()  # A struct fake_kernel: its symbol, whether it holds, and its parameters' sizes.
symbol = c.c_char_p(b"_Z5scalePfi")
kernel[:4] = c.cast(symbol, c.c_void_p).value, 256, 8, 4
memory = c.c_uint64()
def step(count):
    parameters = (c.c_void_p * 2)(c.addressof(memory), c.addressof(count))
    assert driver.cuLaunchKernelEx((c.c_uint * 14)(1, 1, 1, 32, 1, 1), kernel, parameters, None) == 0
driver.cuMemAlloc_v2(c.byref(memory), c.c_size_t(4096))
for i in range(3):
    step(c.c_int(i))
    c.CDLL(None).devlog_note(b"after step")
os.kill(os.getpid(), signal.SIGKILL)
"""


class Survival(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        self.environment.update(DEVLOG_DIR=f"{self.folder}/rings", DEVLOG_RING_SIZE="64K", DEVLOG_INSPECT="off")

    def devlog(self, *arguments, **variables):
        command = (os.environ["DEVLOG_COMMAND"], *arguments)
        return subprocess.run(
            command, env=self.environment | variables, cwd=self.folder, capture_output=True, text=True, check=False
        )

    def run_program(self, **variables):
        (self.folder / "train.py").write_text(PROGRAM)
        return self.devlog("run", "--", sys.executable, "train.py", os.environ["FAKE_DRIVER"], **variables)

    def assert_has_launches(self, *source):
        text = self.devlog("dump", "--launches", *source).stdout.splitlines()
        self.assertEqual(["after step" in line for line in text], [False, True] * 3, text)
        self.assertRegex(text[2], r"launch 2  scale\(float\*, int\)  <<<1, 32>>>  stream 1  by step at train.py:9$")
        lines = map(json.loads, self.devlog("dump", "--launches", "-o", "json", *source).stdout.splitlines())
        events = json.loads(self.devlog("dump", "-o", "trace", *source).stdout)["traceEvents"]
        listed = [line for line in lines if line["kind"] == "launch"]
        for launches in (listed, [event["args"] for event in events if event.get("cat") == "launch"]):
            self.assertEqual([launch["args"][1]["value"] for launch in launches], [0, 1, 2])
            self.assertEqual([frame["line"] for frame in launches[0]["stack"][-2:]], [9, 12])
            self.assertEqual(launches[0]["args"][0]["memory"]["allocated_at"][-1]["line"], 10)

    def test_after_sigkill_from_the_rings_and_from_a_saved_copy(self):
        report = self.run_program().stderr
        self.assertIn("  launched by step at train.py:9\n    from <module> at train.py:12\n", report)
        self.assertIn("argument 0: the start of 4,096 bytes, allocated by <module> at train.py:10\n", report)
        self.assert_has_launches()
        self.devlog("save", *(self.folder / "rings").glob("[0-9]*"), "saved.dlog")
        self.environment["DEVLOG_DIR"] = f"{self.folder}/elsewhere"
        self.assert_has_launches("saved.dlog")

    def test_from_the_archive_of_a_light_run(self):
        self.run_program(DEVLOG_JOURNAL="light", DEVLOG_FILE="run.dlog")
        self.assert_has_launches("run.dlog")
        chosen = self.devlog("dump", "--launches", "--launch", "2-", "-n", "1", "run.dlog").stdout
        self.assertRegex(chosen, r"^\S+ launch 3  scale.*\n$")


if __name__ == "__main__":
    unittest.main()
