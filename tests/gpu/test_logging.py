"""Records from kernels: their text, their order, and when they appear."""

import re
import string
from datetime import UTC, datetime

from harness import PROGRAMS, GpuTest, gpu_ring, line_of, lost, main, messages, of_kind, own_lines


class Text(GpuTest):
    def test_every_type_prints_as_printf_would(self):
        records = self.stream("gpu_logging", "types")
        text = dict(message.split("|") for message in messages(records))
        long = text.pop("long")
        self.maxDiff = None
        self.assertEqual(
            text,
            {
                "integers": "-8 -16 -1 4294967295 -5000000000 18446744073709551615",
                "flags": "00042 7    +1 0xff 10 z    9 %",
                "others": "1 -3 0xabc0",
                "floats": "1.500000 1.235e+04 0.1 3.14",
                "halves": "0.25 -2.5 8",
                "vectors": "(1, 2, 3) (0.5, 1.5) (4, 5, 6, 7) (8, 9)",
                "natural": "1 2.5 true text (3, 4)",
                "strings": "literal abc    ab (null)",
            },
        )
        self.assertEqual(long[:256], (string.ascii_lowercase * 10)[:256])
        self.assertRegex(long[256:], r"^[^a-z]", "the cut must show")
        arguments = records[0]["args"]
        self.assertEqual((arguments["big"], arguments["huge"]), (-5000000000, "18446744073709551615"))

    def test_a_record_says_where_and_when_it_was_written(self):
        before = datetime.now(UTC)
        record = self.stream("gpu_logging", "held", 7)[0]
        expected = {
            "kind": "log",
            "pid": self.processes[0].pid,
            "level": "info",
            "message": "holding 7",
            "args": {"number": 7},
            "line": line_of(PROGRAMS / "logging.cu", '"holding'),
            "function": "hold",
            "device": 0,
            "block": [0, 0, 0],
            "thread": [0, 0, 0],
        }
        self.assertEqual({name: record[name] for name in expected}, expected)
        self.assertRegex(record["file"], r"logging\.cu$")
        self.assertLess(before, datetime.fromisoformat(record["time"]))
        self.assertLess(datetime.fromisoformat(record["time"]), datetime.now(UTC))


class Delivery(GpuTest):
    def check_live(self, **options):
        program = self.start("gpu_logging", "held", 1, **options)
        program.wait_for(r"logging\.cu:\d+.*block 0 +thread 0.*holding 1")
        self.assertNotIn("released", program.stdout + program.stderr)
        return program

    def test_a_line_comes_through_a_pipe_while_its_kernel_runs(self):
        program = self.check_live()
        self.assertEqual(messages(self.dump(program.pid)), ["holding 1"])
        self.assertIn("released 1", program.release().wait().stderr)
        self.assertEqual(self.ring_folders(), [], "a clean exit removes the rings")

    def test_a_line_reaches_a_terminal_while_its_kernel_runs(self):
        self.check_live(terminal=True, NO_COLOR=1).kill()

    def test_the_last_launch_is_heard_with_no_synchronise(self):
        self.assertEqual(messages(self.stream("gpu_logging", "no_synchronise")), ["late words"])

    def test_exit_gives_up_on_a_hung_kernel_and_keeps_the_rings(self):
        self.assertEqual(messages(self.stream("gpu_logging", "hung_exit")), ["holding 0"])
        self.assertEqual(messages(self.dump()), ["holding 0"])
        self.assertNotIn("error", gpu_ring(self.process_report()))


class Order(GpuTest):
    def check_order(self, case):
        records = self.stream("gpu_logging", case)
        self.assert_same_list(messages(records), [f"step {step}" for step in range(1000) for _ in range(8)])
        numbers = [record["seq"] for record in records]
        self.assert_same_list(numbers, sorted(set(numbers)))

    def test_launches_on_one_stream_come_in_order(self):
        self.check_order("one_stream")

    def test_launches_on_streams_joined_by_an_event_come_in_order(self):
        self.check_order("joined_streams")

    def test_replays_of_a_graph_come_in_order(self):
        self.check_order("replays")


class Settings(GpuTest):
    def test_a_filter_is_judged_in_the_kernel_and_hides_no_failure(self):
        records = self.stream("gpu_logging", "crowd", DEVLOG_FILTER="block=3,block.y=1,thread=30-33")
        writers = sorted((record["block"], record["thread"]) for record in of_kind("log", records))
        self.assertEqual(writers, [([3, 1, 0], [thread, 0, 0]) for thread in range(30, 34)])
        self.assertEqual(self.processes[0].stdout, "4 evaluations\n")
        self.assertEqual([record["block"] for record in of_kind("failure", records)], [[0, 0, 0]])
        self.assertEqual(lost(records), 0)

    def test_a_statement_below_the_level_evaluates_nothing(self):
        for level, count in (("debug", 1280), ("info", 640), ("error", 0)):
            records = self.stream("gpu_logging", "crowd", DEVLOG_LEVEL=level)
            self.assertEqual(self.processes[-1].stdout, f"{count} evaluations\n")
            self.assertEqual((len(messages(records)), len(of_kind("failure", records))), (count, 1))

    def test_a_bad_setting_gets_one_message_and_the_program_runs_on(self):
        program = self.execute("gpu_logging", "held", DEVLOG_RING_SIZE="huge")
        self.assertEqual(len(own_lines(program)), 1)
        self.assert_says(own_lines(program)[0], "DEVLOG_RING_SIZE", "huge")

    def test_a_folder_that_cant_be_made_gets_one_message_and_the_program_logs_on(self):
        (self.scratch / "file").touch()
        folder = self.scratch / "file/rings"
        program = self.execute("gpu_logging", "held", DEVLOG_DIR=folder)
        self.assertEqual(len(own_lines(program)), 1)
        self.assert_says(own_lines(program)[0], re.escape(str(folder)), "DEVLOG_DIR")
        self.assertIn("released 0", program.stderr)

    def test_a_folder_on_a_disk_still_logs(self):
        program = self.execute("gpu_logging", "held", DEVLOG_DIR=self.new_folder("/var/tmp"))
        self.assertIn("released 0", program.stderr)
        self.assertLessEqual(len(own_lines(program)), 1, "whether it can be pinned depends on the file system")


if __name__ == "__main__":
    main()
