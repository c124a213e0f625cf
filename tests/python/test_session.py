"""start, note, capture and check."""

import unittest

from scripts import BUILD, PYTHON, ScriptTest, started

RUN = (BUILD / "bin/devlog", "run", "--")


class Session(ScriptTest):
    def test_importing_loads_nothing(self):
        self.python("test.assertNotIn('libdevlog', open('/proc/self/maps').read())")

    def test_a_note_is_formatted_by_python_and_printed_once(self):
        for under in (), RUN:
            done = self.python(
                started(), "devlog.start(); devlog.note('%d%% %s', 3, '%n'); devlog.note('5%s')", under=under
            )
            self.assertRegex(done.stderr, r"^.*: 3% %n\n.*: 5%s\n$")

    def test_capture_has_exactly_the_records_of_its_block_and_prints_none(self):
        script = """
            devlog.note("before")
            with devlog.capture() as outer:
                code.count(50000)
                with test.assertRaises(KeyError), devlog.capture() as inner:
                    devlog.note("inner")
                    raise KeyError
                devlog.note("outer")
            devlog.note("after")
            test.assertEqual([record.message for record in inner + outer[50000:]], ["inner", "inner", "outer"])
            assert [record.args["n"] for record in outer[:50000]] == list(range(50000))
            test.assertEqual((outer[0].function, outer[0].pid, outer[0].block), ("count", os.getpid(), None))
            """
        for under in (), RUN:
            self.assertRegex(self.python(started(), script, under=under).stderr, r"^.*: before\n.*: after\n$")

    def test_a_thread_that_holds_the_interpreter_lock_loses_nothing(self):
        self.python(
            started("ring_size=65536"),
            """
            with devlog.capture() as records:
                ctypes.PyDLL(code._name).count(20000)
            assert [record.seq for record in records] == list(range(20000))
            """,
        )

    def test_values_keep_their_types(self):
        self.python(
            started(),
            """
            with devlog.capture() as records:
                code.awkward(b"NaN")
            args = records[0].args
            assert math.isnan(args.pop("real")) and math.isnan(args.pop("both")[1])
            test.assertEqual(args, dict(small=-math.inf, large=2**64 - 1, n=-2**62 - 1, flag=True, text="NaN", line=7))
            """,
        )

    def test_check_raises_with_the_values_and_clears(self):
        self.python(
            "test.assertRaisesRegex(devlog.Error, 'never started', devlog.check)\n",
            started(),
            """
            for i in range(20):
                code.expect(i)
            with test.assertRaisesRegex(devlog.KernelFailure, "(?s)i < 10 failed 10 times.*i=10") as raised:
                devlog.check()
            test.assertEqual([record.args["i"] for record in raised.exception.records], [10, 11, 12, 13])
            import pickle
            test.assertEqual(pickle.loads(pickle.dumps(raised.exception)).failures, raised.exception.failures)
            devlog.check()
            """,
            DEVLOG_STRICT="1",
        )

    def test_strict_fails_a_script_with_an_untaken_failure(self):
        done = self.python(started(), "code.expect(11); print('kept')", DEVLOG_STRICT="1", status=1)
        self.assertEqual(done.stdout, "kept\n")

    def test_wrong_arguments_raise_and_leave_start_usable(self):
        self.python(
            """
            wrong = dict(output="xml", level=[], filter="x", ring_size=-1, stall=math.nan, file="a\\0", dir=3)
            for name, value in wrong.items():
                with test.assertRaises((TypeError, ValueError), msg=name):
                    devlog.start(**{name: value})
            test.assertRaises(TypeError, devlog.note, b"bytes")
            test.assertRaises(TypeError, devlog.note, "%d", "text")
            devlog.start(level="warn")
            with devlog.capture() as records:
                devlog.note("below the level")
            test.assertEqual(records, [])
            """
        )

    def test_a_forked_child_may_log_or_not(self):
        done = self.python(
            started(),
            """
            warnings.simplefilter("ignore", DeprecationWarning)
            with devlog.capture() as records:
                for starts in False, True:
                    if (child := os.fork()) == 0:
                        devlog.note("unstarted")
                        devlog.flush()
                        if starts:
                            with devlog.capture() as own:
                                devlog.note("child")
                            test.assertEqual([(record.message, record.pid) for record in own], [("child", os.getpid())])
                            devlog.note("printed")
                        sys.exit(0)
                    test.assertEqual(os.waitpid(child, 0)[1], 0)
                devlog.note("parent")
            test.assertEqual([record.message for record in records], ["parent"])
            """,
        )
        self.assertRegex(done.stderr, r"^.*: printed\n$")

    def test_the_command_passes_on_signals_and_variables_as_it_got_them(self):
        probe = "sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE"
        self.environment = {
            name: value for name, value in self.environment.items() if not name.startswith(("LC_", "LANG"))
        }
        self.assertEqual(self.execute(PYTHON, "-m", "devlog", "run", *probe).stdout, self.execute(*probe).stdout)


if __name__ == "__main__":
    unittest.main()
