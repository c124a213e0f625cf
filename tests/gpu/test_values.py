"""Arrays, spans, tiles and structs from kernels, and the statements that count and time."""

import json
from collections import Counter

from harness import EXAMPLES, GpuTest, compute_capability, gpu_ring, line_of, lost, main, messages, of_kind


def index_of(record, block_size=64):
    return record["block"][0] * block_size + record["thread"][0]


class Values(GpuTest):
    def builds(self):
        """The called writer, and on Hopper the inline one."""
        return ["gpu_values"] + ["gpu_values_90a"] * (compute_capability() == (9, 0))

    def archived(self, *command, **options):
        self.archive.unlink(missing_ok=True)
        self.execute(*command, DEVLOG_OUTPUT="none", DEVLOG_FILE=self.archive, **options)
        return self.dump(self.archive)

    def test_structs_small_types_and_a_tile(self):
        for build in self.builds():
            _, second, tile = self.archived(build, "types")
            self.assertEqual(second["message"], f"Coord{{m=3, n=1}} [1.5, -1.5, 0.0] 1.5 {-(2**100)}")
            self.assertEqual(second["args"]["where"], {"m": 3, "n": 1})
            self.assertEqual(tile["args"], {"scores": [[0, 0, 0], [1.5, 1.5, 1.5]]})
            self.assertIn("scores 2 x 3\n    0    0    0\n  1.5  1.5  1.5\n", self.devlog("dump", self.archive))

    def test_an_accumulator_is_one_record_and_its_first_infinity_is_sampled_in_four_warps(self):
        for build in self.builds():
            records = self.archived(build, "accumulator")
            sums = {index_of(record): record["args"]["sums"] for record in of_kind("log", records)}
            self.assertTrue(sums == {thread: list(range(thread * 128, thread * 128 + 128)) for thread in range(256)})
            (failure,) = gpu_ring(self.process_report(self.archive))["failures"]
            self.assertEqual(failure["count"], 16)
            self.assertEqual([each["args"] for each in failure["records"]], [{"index": 77, "value": "Infinity"}] * 4)
            self.assertEqual(len({index_of(each) // 32 for each in failure["records"]}), 4)

    def test_spans_that_are_longer_than_the_ring_arrive_whole_and_are_cut_visibly(self):
        for build in self.builds():
            records = self.archived(build, "spans", 20000, DEVLOG_RING_SIZE="64K")
            self.assertEqual((lost(records), len(records)), (0, 2 * 256 + 16))
            for record in (record for record in records if record["args"]):
                ((name, numbers),) = record["args"].items()
                self.assertTrue(numbers == list(range(index_of(record), index_of(record) + 16384)))
                self.assertEqual(record["cut"], {name: {"elements": 20000, "shown": 16384, "lost": 0}})
                self.assertTrue(record["message"].endswith(", ... 3616 more]"))

    def test_spans_that_overwrite_one_another_show_nothing_false(self):
        records = self.archived("gpu_values", "spans", 5000, DEVLOG_RING_SIZE="64K", DEVLOG_ON_FULL="overwrite")
        self.assertEqual(len(of_kind("log", records)) + lost(records), 2 * 256 + 16)
        for record in (record for record in of_kind("log", records) if record["args"]):
            ((name, numbers),) = record["args"].items()
            self.assertTrue(numbers == list(range(index_of(record), index_of(record) + len(numbers))))
            self.assertEqual(len(numbers) + record.get("cut", {name: {"lost": 0}})[name]["lost"], 5000)

    def test_a_fault_inside_a_span_leaves_the_record_with_that_span_marked_as_lost(self):
        program = self.execute("gpu_values", "fault_inside_a_span", DEVLOG_OUTPUT="none")
        self.assertIn("cudaErrorIllegalAddress", program.stdout)
        self.assertEqual(messages(self.dump(program.pid)), ["[0, 1, 2] then [... 3 lost]"])

    def test_an_assertion_that_a_whole_warp_fails_keeps_all_of_its_span(self):
        self.execute("gpu_values", "assertion_with_a_span", DEVLOG_OUTPUT="none")
        (failure,) = gpu_ring(self.process_report())["failures"]
        (sample,) = failure["records"]
        self.assertEqual((failure["count"], list(sample["args"].values())), (32, [list(range(60))]))

    def test_once_and_every_count_over_the_whole_device(self):
        for build in self.builds():
            self.assertEqual(Counter(messages(self.archived(build, "counted"))), {"once": 1, "every": 75})

    def test_spans_are_nested_slices_on_a_track_for_each_warp(self):
        for build in self.builds():
            self.assertEqual(len(of_kind("span", self.archived(build, "timed"))), 2 * 2 * 3)
            events = json.loads(self.devlog("dump", "-o", "trace", self.archive))["traceEvents"]
            names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
            slices = [event for event in events if event.get("cat") == "span"]
            self.assertEqual(len({event["tid"] for event in slices}), 4)
            for whole in (event for event in slices if event["name"] == "whole"):
                self.assertIn(f"SM {whole['args']['sm']} warp {whole['args']['warp']} ", names[whole["tid"]])
                self.assertEqual(whole["args"]["launch"], 1)
                first, second = (each for each in slices if each["tid"] == whole["tid"] and each is not whole)
                self.assertTrue(first["dur"] >= 4990 and second["dur"] >= 9990, (first, second))
                self.assertGreaterEqual(whole["dur"], first["dur"] + second["dur"])


class Examples(GpuTest):
    def test_the_nan_hunt_names_the_step_the_element_and_its_input(self):
        failure, inputs = (record for record in self.stream("first_nan") if "line" in record)
        self.assertEqual(failure["line"], line_of(EXAMPLES / "first_nan.cu", "DEVLOG_EXPECT_FINITE(weights)"))
        self.assertEqual((index_of(failure, 256), failure["args"]), (700, {"index": 5, "value": "Infinity"}))
        self.assertRegex(inputs["message"], r"^row 700 had the scores \[([\d.]+, ){5}95, ")

    def test_the_pipeline_has_two_spans_for_each_tile_of_each_warp(self):
        spans = of_kind("span", self.stream("pipeline_timeline"))
        self.assertEqual(Counter(span["warp"] for span in spans), dict.fromkeys(range(4), 2 * 2 * 8 * 2))


if __name__ == "__main__":
    main()
