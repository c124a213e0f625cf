"""`devlog diff` and `devlog stats`, on real runs of host code. tests/unit/compare covers launches and warps."""

import signal
import unittest

from harness import BUILD, DEVLOG, ROOT, Case, parse_json

ORIGINAL = BUILD / "bin/cli_compared"
EDITED = BUILD / "bin/cli_compared_edited"  # Its file is elsewhere, its lines have shifted, and its floats are doubles.


class Runs(Case):
    def log(self, steps, program=ORIGINAL, name=None, **settings):
        path = self.folder / (name or f"{len(list(self.folder.iterdir()))}.dlog")
        path.parent.mkdir(exist_ok=True)
        self.finish(program, *steps.split(), file=path, **settings)
        return path

    def killed(self, steps, **settings):
        process = self.spawn(ORIGINAL, *steps.split(), "kill", **settings)
        self.assertEqual(process.status(), -signal.SIGKILL)
        return process.pid

    def job(self, name, *ranks):
        """Gives a folder with an archive for each rank's steps."""
        for rank, steps in enumerate(ranks):
            self.log(steps, name=f"{name}/rank{rank}.dlog", RANK=rank)
        return self.folder / name

    def diff(self, *words, status):
        """Gives the text, and the JSON."""
        text = self.devlog("diff", *words, status=status)
        found = parse_json(self.devlog("diff", "-o", "json", *words, status=status))
        self.assertEqual(found["verdict"], {0: "agree", 3: "unsure", 4: "differ"}[status])
        self.assertEqual("agree" in text, status == 0, text)
        return text, found


class Diff(Runs):
    def test_two_builds_agree_though_lines_folders_types_pointers_and_thread_ids_differ(self):
        text, found = self.diff(self.log("sums extremes"), self.log("sums extremes", EDITED), status=0)
        self.assertEqual(text, "The runs agree in 18 records.\n")
        for statement in found["statements"]:
            self.assertEqual(statement["b"]["file"], "elsewhere/compared.cpp")
            self.assertGreater(statement["b"]["line"], statement["a"]["line"])

    def test_the_first_difference_is_shown_with_both_records_and_its_size(self):
        text, found = self.diff(self.log("sums"), self.log("sums=4", EDITED), status=4)
        self.assertRegex(text, r'\AThe runs first differ at compared.cpp:\d+ "step %d sum %v at %p"\n.* occurrence 4\n')
        self.assertRegex(text, r"\nA: .* step 4 sum 2 at .*\nB: .* step 4 sum 2.25 at ")
        self.assertIn("  sum is 2 in A and 2.25 in B: off by 0.25, relative 0.111\n\n7 of 10 records differ:\n", text)
        first = found["first"]
        self.assertEqual((first["certain"], first["occurrence"], first["b"]["args"]["i"]), (True, 4, 4))
        self.assertEqual([(each["argument"], each["a"], each["b"]) for each in first["values"]], [("sum", 2, 2.25)])

    def test_tolerances_add_up_and_may_be_spelled_in_any_usual_way(self):
        good, bad = self.log("sums"), self.log("sums=4")
        for options in ["--atol", "0.25"], ["--rtol=1.2E-1"], ["--rtol", " 12 % "], ["--atol=.15", "--rtol=0.05"]:
            self.assertIn("within", self.devlog("diff", *options, good, bad))
        for options in ["--atol", "0.24"], ["--rtol", "11%"]:
            self.devlog("diff", *options, good, bad, status=4)
        single, double = self.log("tenth"), self.log("tenth", EDITED)
        self.devlog("diff", single, double, status=4)
        self.devlog("diff", "--rtol", "1e-7", single, double)

    def test_a_record_that_only_one_run_has_is_a_difference(self):
        text, found = self.diff(self.log("count=3"), self.log("count=5"), status=4)
        self.assertRegex(text, r"\nA: no such record\nB: .* record 3\n")
        self.assertEqual((found["first"]["a"], found["records"]["only_in_b"]), (None, 2))

    def test_options_choose_what_is_compared_and_lines_are_those_of_a(self):
        a, b = self.log("sums extremes"), self.log("tenth sums=2 extremes", EDITED)
        found = self.diff(a, b, status=4)[1]
        self.assertIn("tenth", found["first"]["b"]["message"])
        self.assertEqual(self.diff("--common", a, b, status=4)[1]["first"]["occurrence"], 2)
        self.assertIn(" 5 records", self.devlog("diff", "--level", "warn", a, b))
        (line,) = [each["a"]["line"] for each in found["statements"] if "instance" in each["b"]["format"]]
        self.assertIn(" 3 records", self.devlog("diff", "--file", f"compared.cpp:{line}", a, b))
        self.assertIn("no record to compare", self.devlog("diff", "--grep", "absent", a, b))

    def test_host_threads_are_known_by_what_they_log(self):
        forwards = self.log("workers")
        self.diff(forwards, self.log("backwards"), status=0)
        found = self.diff(forwards, self.log("backwards=2"), status=4)[1]
        self.assertEqual((found["first"]["b"]["message"], found["records"]["different"]), ("worker 2 has 3.5", 1))

    def test_a_tile_shows_its_first_elements_that_differ_and_its_worst(self):
        text, found = self.diff(self.log("tile"), self.log("tile=29"), status=4)
        self.assertIn("  scores[3][5] is 29 in A and 30 in B: off by 1, relative 0.0333\n", text)
        self.assertRegex(
            text, r"  scores\[7\]\[4\] is 60 in A and 69 in B.* the most of any\n  35 of its values differ"
        )
        self.assertEqual([each["path"] for each in found["first"]["values"] if each.get("largest")], ["[7][4]"])

    def test_a_structs_field_and_a_long_rows_element_are_named(self):
        self.assertIn(
            "pair[1].weight is 1.5 in A and nan in B", self.diff(self.log("cells"), self.log("cells=1"), status=4)[0]
        )
        row = self.log("row=5")
        self.assertIn("[15999] is 5 in A and 6 in B", self.diff(row, self.log("row=6"), status=4)[0])
        self.assertIn("is 16000 elements in A and 7 elements in B", self.diff(row, self.log("row_of=7"), status=4)[0])

    def test_a_structs_fields_are_matched_by_name(self):
        one_by_two = self.log("extents")
        self.diff(one_by_two, self.log("extents=1", EDITED), status=0)
        self.assertIn("size.rows is 1 in A and 2 in B", self.diff(one_by_two, self.log("extents", EDITED), status=4)[0])

    def test_a_nan_is_further_off_than_any_number(self):
        text, found = self.diff(self.log("spoiled"), self.log("spoiled=1"), status=4)
        self.assertIn("[7] is 1 in A and nan in B, the most of any\n", text)
        self.assertIn("; off by a NaN or an infinity, and otherwise by up to 0.5;", text)
        self.assertTrue(found["statements"][0]["nonfinite"])

    def test_elements_at_a_null_pointer_differ_from_real_ones_and_were_not_cut(self):
        null = self.log("null_rows=1")
        text, found = self.diff(self.log("null_rows"), null, status=4)
        self.assertIn("is 4 elements in A and 4 elements at a null pointer in B", text)
        self.assertEqual(found["records"]["different"], 2)
        self.assertNotIn("cut", text + self.diff(null, null, status=0)[0] + self.devlog("stats", null))

    def test_an_array_that_was_cut_is_said_to_be(self):
        self.assertIn(
            "Only what was kept", self.diff(self.log("row_of=999999"), self.log("row_of=999999"), status=0)[0]
        )

    def test_times_of_spans_and_steps_of_bars_are_not_compared(self):
        text = self.diff(self.log("spans=1 bar=10"), self.log("spans=2000 bar=20"), status=0)[0]
        self.assertEqual(text, "The runs agree in 3 records.\nProgress bars were not compared.\n")

    def test_failures_beyond_those_that_have_records_are_counted(self):
        nine = self.log("failures=9")
        self.diff(nine, self.log("failures=9"), status=0)
        self.assertIn("failed 9 times in A and 12 times in B", self.diff(nine, self.log("failures=12"), status=4)[0])

    def test_one_threads_periodic_records_are_compared(self):
        found = self.diff(self.log("every"), self.log("every=20"), status=4)[1]
        self.assertEqual((found["first"]["a"]["message"], found["statements"][0]["sampled"]), ("turn 20", True))

    def test_each_rank_has_its_own_periodic_records(self):
        found = self.diff(self.job("a", "every", "every"), self.job("b", "every", "every=20"), status=4)[1]
        self.assertEqual((found["first"]["b"]["rank"], found["first"]["b"]["message"]), (1, "turn -1"))

    def test_failures_that_move_to_another_rank_are_a_difference(self):
        a, b = self.job("a", "failures=9", "failures=0"), self.job("b", "failures=0", "failures=9")
        text, found = self.diff(a, b, status=4)
        self.assertRegex(text, r"rank 0 in host code failed 9 times in A and 0 times in B\n")
        self.assertEqual(found["statements"][0]["firings"], {"a": 9, "b": 0, "rank": 0})
        self.diff(a, a, status=0)

    def test_counts_of_failures_leave_doubt_under_a_filter_or_while_a_process_runs(self):
        few, many = self.log("failures=1 sums"), self.log("failures=900 sums")
        self.assertIn("1 time in A and 900 times in B", self.diff("--grep", "i=", few, many, status=3)[0])
        self.diff("--grep", "sum", few, many, status=0)
        self.diff(self.log("failures=12"), self.spawn(ORIGINAL, "failures=9", "pause").paused().pid, status=3)

    def test_rings_and_archives_compare_alike(self):
        pid = self.killed("sums")
        self.diff(pid, self.log("sums"), status=0)
        self.diff(self.folder_of(pid), self.killed("sums=9"), status=4)
        text, found = self.diff(self.log("sums sums"), pid, status=4)
        self.assertEqual((found["a"]["died"], found["b"]["died"]), (False, True))
        self.assertIn("B had a fault or ended abruptly", text)

    def test_a_process_that_is_still_running_may_yet_catch_up(self):
        pid = self.spawn(ORIGINAL, "count=3", "pause").paused().pid
        self.assertIn("B had not ended", self.diff(self.log("count=3"), pid, status=0)[0])
        self.assertIn("2 records couldn't be checked", self.diff(self.log("count=5"), pid, status=3)[0])
        self.diff(self.log("count=2"), pid, status=4)

    def test_logs_that_end_and_begin_with_a_restart_of_logging_are_whole(self):
        first = self.archive("count=3 stop start count=2 tile")
        text, found = self.diff(first, f"{first}.2", status=4)
        self.assertEqual([found["records"][key] for key in ("different", "only_in_a", "only_in_b")], [2, 1, 1])
        self.assertNotRegex(text, "not ended|lost|abruptly")

    def test_logs_that_the_first_release_wrote_on_a_gpu_are_compared(self):
        names = "graph", "graph.dlog", "bad_address", "assertion_in_flood"
        self.finish("tar", "-xf", ROOT / "tests/released/format-1.tar.xz", "--no-same-owner", "--no-anchored", *names)
        self.assertEqual(self.diff("graph", "graph.dlog", status=0)[1]["records"]["same"], 40)
        self.assertIn("block 0 thread 0 of scatter(int*, ", self.diff("bad_address", "graph", status=4)[0])
        self.diff("assertion_in_flood", "assertion_in_flood", status=3)

    def test_folders_of_archives_are_matched_by_rank(self):
        for folder, ranks in ("a", {0: "sums", 1: "count=3"}), ("b", {1: "count=4", 0: "sums"}):
            for rank, steps in ranks.items():
                self.log(steps, name=f"{folder}/rank{rank}.dlog", RANK=rank)
        text, found = self.diff(self.folder / "a", self.folder / "b", status=4)
        self.assertEqual((found["first"]["b"]["rank"], found["records"]["same"]), (1, 13))
        self.assertIn(" rank 1 ", text)
        self.assertEqual({record["rank"] for record in self.records(self.folder / "a")}, {0, 1})

    def test_a_ring_that_has_wrapped_never_agrees_even_with_itself(self):
        pid = self.killed("count=5000", ring_size="64K", on_full="overwrite")
        text, found = self.diff(pid, pid, status=3)
        self.assertRegex(text, r"(?s)can't be sure.*A lost at least \d+ records")
        self.assertEqual(found["a"]["lost"] + found["records"]["same"], 5000)
        self.diff(self.log("count=5000"), pid, status=3)

    def test_a_cut_damaged_or_rotated_archive_never_agrees(self):
        whole = self.log("count=60000", ring_size="64K")
        content = whole.read_bytes()
        middle = len(content) // 2
        for name, changed in ("cut", content[:middle]), ("bad", content[:middle] + bytes(64) + content[middle + 64 :]):
            (self.folder / name).write_bytes(changed)
            self.assertIn("is damaged or cut short", self.diff(whole, self.folder / name, status=3)[0])
        rotated = self.log("count=60000", ring_size="64K", file_size="64K")
        self.assertIn("rotated away", self.diff(rotated, whole, status=3)[0])

    def test_a_long_log_is_sorted_in_the_folder_that_tmpdir_names(self):
        long = self.log("row " * 300)
        self.assertIn("300 records", self.devlog("diff", long, long, TMPDIR=self.folder))
        self.assertRegex(
            self.refusal("diff", long, long, TMPDIR=self.folder / "absent"), "absent: No such .* set TMPDIR"
        )

    def test_users_text_stays_text(self):
        text, found = self.diff(self.log("awkward"), self.log("awkward=1"), status=4)
        self.assertNotIn("\x1b", text + self.devlog("stats", self.log("awkward=1")))
        self.assertIn(r'"two\nlines\x1b[1A\xff" in B', text)
        self.assertEqual(found["first"]["values"][0]["b"], "two\nlines\x1b[1A\ufffd")

    def test_a_missing_source_is_a_failure(self):
        self.assertIn("absent.dlog", self.refusal("diff", self.log("sums"), "absent.dlog"))


class Stats(Runs):
    def stats(self, *words, **options):
        return parse_json(self.devlog("stats", "-o", "json", *words, **options))

    def test_each_argument_has_its_range_and_mean(self):
        path = self.log("sums")
        (statement,) = self.stats(path)["statements"]
        self.assertEqual(statement["count"], 10)
        self.assertEqual(
            statement["args"]["sum"], {"count": 10, "min": 0.5, "max": 5, "mean": 2.75, "nans": 0, "infinities": 0}
        )
        self.assertNotIn("mean", statement["args"]["&sum"])
        lines = self.devlog("stats", path).split("\n")
        self.assertEqual(lines[2].split(), ["i", "10", "1", "10", "5.5", "0", "0"])
        self.assertEqual(len({len(line) for line in lines[1:5]}), 1)

    def test_instances_fold_integers_stay_exact_and_nans_stay_out_of_the_range(self):
        path = self.log("extremes")
        instances, floats = self.stats(path)["statements"]
        self.assertEqual([instances["args"]["x"][key] for key in ("count", "min", "max")], [3, -3, str(2**64 - 1)])
        x = floats["args"]["x"]
        self.assertEqual([x[key] for key in ("min", "max", "mean", "nans", "infinities")], [1, 4, 2.5, 2, 1])
        self.assertEqual(x["first_nan"]["seq"], 4)
        self.assertEqual(self.stats("-l", "warn", path)["records"], 5)
        self.assertEqual(self.stats("--until", "1h", path)["records"], 0)

    def test_an_arrays_elements_are_summed_up_together_and_a_structs_fields_apart(self):
        path = self.log("tile cells=1")
        tile, cells = (statement["args"] for statement in self.stats(path)["statements"])
        self.assertEqual([tile["scores"][key] for key in ("count", "min", "max", "mean")], [64, 0, 63, 31.5])
        self.assertEqual((list(cells), cells["pair.row"]["mean"]), (["pair.row", "pair.weight"], 2))
        self.assertIn("The first NaN logged is pair[1].weight in host thread", self.devlog("stats", path))

    def test_statements_on_one_line_are_kept_apart_by_their_arguments(self):
        found = [each["args"] for each in self.stats(self.log("one_line"))["statements"]]
        self.assertEqual([(name, args[name]["mean"]) for args in found for name in args], [("high", 1000), ("low", 1)])

    def test_spans_have_their_times(self):
        path = self.log("spans=2000")
        spans = self.stats(path)["statements"][0]["spans"]
        durations = [record["duration_ns"] for record in self.records(path)]
        self.assertEqual(
            [spans[key] for key in ("count", "total_ns", "min_ns", "max_ns")],
            [3, sum(durations), min(durations), max(durations)],
        )
        self.assertRegex(self.devlog("stats", path), r"\n  all +3( +[\d.]+ m?s){4}\n")

    def test_a_kernels_records_are_chosen_as_dump_chooses_them(self):
        (statement,) = self.stats("--launch", "2-3", "--block", "0", "--thread", "0-7", self.gpu_archive(5))[
            "statements"
        ]
        self.assertEqual([(each["count"], each["mean"]) for each in statement["args"].values()], [(16, 2.5)])

    def test_what_the_figures_leave_out_is_said(self):
        self.assertIn("4 records, of 9 failures in all", self.devlog("stats", self.log("failures=9")))
        self.assertIn("cut when logged", self.devlog("stats", self.log("row_of=999999")))
        pid = self.killed("count=5000", ring_size="64K", on_full="overwrite")
        found = self.stats(pid)
        self.assertEqual(found["records"] + found["lost"], 5000)
        self.assertIn("cover only what is left", self.finish(DEVLOG, "stats")[0])


class LargeRecords(Runs):
    def test_the_last_records_may_be_larger_than_an_entry(self):
        (record,) = self.records("-n", "1", self.log("row=1 row=2 row=3"))
        self.assertEqual(list(record["args"].values()), [[1] * 15999 + [3]])


if __name__ == "__main__":
    unittest.main()
