"""read, to_pandas and report."""

import unittest

from scripts import ROOT, ScriptTest, needs, started


class Read(ScriptTest):
    def archive(self, steps):
        self.python(started("file='run.dlog', output='none'"), steps)

    def test_records_are_those_of_dump_and_can_be_read_twice(self):
        self.archive("code.count(5000); devlog.note('caf\\xe9\\n'); code.expect(12)")
        self.python(
            """
            import json, subprocess
            dumped = subprocess.check_output([sys.executable, "-m", "devlog", "dump", "-o", "json", "run.dlog"])
            records = devlog.read("run.dlog")
            for _ in range(2):
                assert [vars(record) for record in records] == list(map(json.loads, dumped.splitlines()))
            test.assertEqual(len(dumped.splitlines()), 5002)
            (process,) = devlog.report("run.dlog")["processes"]
            test.assertEqual(len(list(devlog.read(process["pid"]))), 5002)
            test.assertEqual(len(list(devlog.read("rings"))), 5002)
            test.assertIn("i < 10", str(process))
            """
        )

    @needs("pandas")
    def test_arrays_structs_and_spans_are_data(self):
        self.archive("code.composites(2); code.composites(20000)")
        self.python(
            """
            short, span, long, _ = devlog.read("run.dlog")
            row, at, wide = short.args.values()
            test.assertEqual((row[0], math.isnan(row[1]), at, wide), (1.0, True, {"m": 3, "n": 4}, -(2**100)))
            test.assertEqual((short.cut, short.duration_ns, span.kind, span.message), (None, None, "span", "timed"))
            test.assertEqual(list(long.cut.values()), [{"elements": 20000, "shown": 16384, "lost": 0}])

            frame = devlog.read("run.dlog").to_pandas()
            test.assertEqual(list(frame.duration_ns.isna()), [True, False, True, False])
            test.assertEqual((frame.duration_ns[1], frame.message[1]), (span.duration_ns, "timed"))
            test.assertEqual((frame["at"][2], frame.wide[0], frame.cut[0], frame.cut[2]), (at, wide, None, long.cut))
            test.assertEqual(len(frame["devlog::span(row, length)"][2]), 16384)
            """
        )

    def test_reading_streams(self):
        self.archive("code.count(300000)")
        self.python(
            """
            import tracemalloc
            tracemalloc.start()
            test.assertEqual(next(iter(devlog.read("run.dlog"))).message, "record 0")
            test.assertLess(tracemalloc.get_traced_memory()[1], 10 << 20)
            """
        )

    def test_bad_sources_raise(self):
        self.python(
            """
            open("empty", "w").close()
            open("text", "w").write("no archive" * 1000)
            os.mkdir("folder")
            for function in devlog.read, devlog.report:
                test.assertRaises(FileNotFoundError, function, "missing")
                for source in None, 1.5, True, -1, 2**40:
                    test.assertRaises((TypeError, ValueError), function, source)
                for source in "empty", "text", "folder", "/dev/null", 2**31 - 1:
                    test.assertRaisesRegex(devlog.Error, str(source), function, source)
            """
        )

    @needs("pandas")
    def test_damage_is_a_warning_or_an_error(self):
        self.archive("code.awkward(b'a'); code.count(20000); code.expect(12)")
        self.python(
            """
            import random
            whole = open("run.dlog", "rb").read()
            open("cut.dlog", "wb").write(whole[:-40])
            with test.assertWarns(devlog.DamagedWarning):
                assert list(devlog.read("cut.dlog"))
            test.assertWarns(devlog.DamagedWarning, devlog.report, "cut.dlog")
            warnings.simplefilter("ignore", devlog.DamagedWarning)
            for seed in range(12):
                print("seed", seed)
                dice, damaged = random.Random(seed), bytearray(whole)
                damaged[dice.randrange(len(whole))] ^= 0x55
                open("bad.dlog", "wb").write(damaged[: dice.choice([None, dice.randrange(len(whole))])])
                try:
                    records = devlog.read("bad.dlog")
                except devlog.Error:
                    continue
                assert list(records.to_pandas().seq) == [record.seq for record in records]
            """
        )

    @needs("pandas")
    def test_columns_agree_with_records_and_keep_their_types(self):
        self.archive(
            "code.count(9000); code.awkward(b'NaN'); code.awkward(b'\\xff'); code.expect(12); devlog.note('x')"
        )
        self.python(
            """
            import pandas
            records = devlog.read("run.dlog")
            frame = records.to_pandas()
            for name in "kind level message file line function expression pid device seq tid launch".split():
                column = [None if pandas.isna(value) else value for value in frame[name]]
                assert column == [getattr(record, name) for record in records], name
            assert list(frame.time) == [pandas.Timestamp(record.time) for record in records]
            row = frame.iloc[9000]
            test.assertEqual((row.large, row.n, row.small), (2**64 - 1, -2**62 - 1, -math.inf))
            test.assertEqual((row.text, row["args.line"]), ("NaN", 7))
            assert math.isnan(row.real) and row.both[0] == 1 and list(frame.n[:9000]) == list(range(9000))
            dtypes = [str(frame[name].dtype) for name in ("large", "n", "real", "small", "flag")]
            test.assertEqual(dtypes, ["UInt64", "Int64", "float64", "float32", "boolean"])
            brief = records.to_pandas(messages=False)
            assert brief.drop(columns="both").equals(frame.drop(columns=["both", "message"]))
            """
        )

    @needs("pandas")
    def test_a_column_of_mixed_kinds_is_exact_and_an_empty_log_has_no_rows(self):
        self.python(
            started("file='run.dlog', output='none'"),
            """
            test.assertEqual(len(devlog.read(os.getpid()).to_pandas()), 0)
            code.awkward(None)
            code.mixed()
            devlog.stop()
            test.assertEqual(list(devlog.read("run.dlog").to_pandas().n), [-2**62 - 1, 0.5])
            """,
        )

    @needs("pandas")
    def test_columns_agree_with_the_records_of_real_kernels(self):
        self.archive("code.count(3)")
        self.execute("tar", "-xf", ROOT / "tests/released/format-1.tar.xz")
        self.python(
            """
            import pandas
            for sources in ["types.dlog"], ["graph.dlog", "run.dlog", "types.dlog"]:
                records = devlog.read(*sources)
                for record, row in zip(records, records.to_pandas().astype(object).to_dict("records"), strict=True):
                    row = {name: value for name, value in row.items() if pandas.isna(value) is not True}
                    for name in "message line pid device seq tid launch graph node replay grid_id".split():
                        test.assertEqual(row.get(name), getattr(record, name), name)
                    for name in "block", "thread":
                        index = [row.get(f"{name}_{axis}") for axis in "xyz"]
                        test.assertEqual(index, getattr(record, name) or [None] * 3)
                    for name, value in record.args.items():
                        if type(value) is int:
                            test.assertEqual(row.get(f"args.{name}", row.get(name)), value, name)
            """
        )

    @needs("pandas")
    def test_a_loss_is_a_row(self):
        self.python(
            started("output='none', ring_size=65536"),
            """
            code.count(5000)
            frame = devlog.read(os.getpid()).to_pandas()
            test.assertEqual((frame.kind[0], frame.lost.sum() + frame.n.count()), ("loss", 5000))
            """,
        )


if __name__ == "__main__":
    unittest.main()
