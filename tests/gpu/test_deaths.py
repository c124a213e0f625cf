"""What is left, and what is said, when a kernel or its process dies."""

import signal

from harness import BUILD, EXAMPLES, GpuTest, gpu_ring, main, messages, of_kind


class LastWords(GpuTest):
    def check_survival(self, case, status):
        self.execute("gpu_deaths", case, status=status, DEVLOG_RING_SIZE="64M", DEVLOG_OUTPUT="none")
        self.assertEqual(messages(self.dump("--level", "warn")), [f"word {word}" for word in range(9)])
        process = self.process_report()
        self.assertGreater(process["records"], 1000, "the flood was under way")
        return process

    def test_survive_a_trap_during_a_flood(self):
        self.assertEqual(self.check_survival("trap", 0)["state"], "failed")

    def test_survive_a_bad_address_during_a_flood(self):
        self.assertEqual(gpu_ring(self.check_survival("bad_address", 0))["error"]["code"], 700)

    def test_survive_abort_during_a_flood(self):
        self.assertEqual(self.check_survival("abort", -signal.SIGABRT)["state"], "killed")

    def test_survive_sigkill_during_a_flood(self):
        self.assertEqual(self.check_survival("sigkill", -signal.SIGKILL)["state"], "killed")


class Watcher(GpuTest):
    def test_reports_an_error_that_the_program_never_checks(self):
        program = self.start("gpu_deaths", "unchecked")
        program.wait_for(r"(?s)illegal memory access.*store_at")
        self.assertIsNone(program.status)
        self.assertEqual(gpu_ring(self.process_report())["error"]["code"], 700)
        self.assertEqual(program.release().wait().stderr.count("FAILED"), 1)

    def test_reports_an_error_when_the_program_exits_at_once(self):
        program, ring = self.post_mortem("exit_at_once", "gpu_deaths", "unchecked")
        self.assert_says(program.stderr, "illegal memory access", "store_at", "storing at 0x100")
        self.assertTrue(ring["error"]["causes"])


class Examples(GpuTest):
    def test_the_running_kernel_is_blamed_and_not_the_synchronise(self):
        program, ring = self.post_mortem("long_kernels", "long_kernels")
        self.assertIn("unspecified launch failure", program.stdout)
        self.assertEqual((ring["error"]["code"], ring["finished"]), (719, 0))
        self.assertGreater(self.assert_suspect(ring, "integrate", launch=1)["running_seconds"], 0)
        (bar,) = ring["progress"]
        self.assertEqual((bar["label"], bar["done"], bar["total"]), ("steps", 300, 500))
        self.assertEqual(messages(self.dump()), [], "the second kernel never started")
        self.assert_says(self.devlog("report"), "integrate", r"60(\.0)?%", "never (ran|started)")

    def test_the_launch_that_died_is_named_among_thirty(self):
        program, ring = self.post_mortem("bad_address", "which_kernel")
        self.assertEqual((ring["error"]["code"], ring["finished"]), (700, 19))
        self.assert_suspect(ring, "scatter(int*, unsigned int)", launch=20, grid=[1, 1, 1], block=[256, 1, 1])
        last = ring["last_records"][-1]
        self.assertEqual((last["message"], last["launch"]), ("round 7: storing at 4294967295", 20))
        for text in (program.stderr, self.devlog("report")):
            self.assert_says(text, r"FAILED.*illegal memory access \(700\)", r"launch 20 +scatter")

    def test_every_count_is_right_and_the_last_one_survives(self):
        expected = [f"count {count}, sum of cubes {(count * (count + 1) // 2) ** 2}" for count in range(1, 601)]
        self.assert_same_list(messages(self.stream("counting", DEVLOG_RING_SIZE="64K")), expected)
        self.keep("trap")
        self.assertEqual(messages(self.dump("--last", 1)), expected[-1:])
        self.assertEqual(gpu_ring(self.process_report())["error"]["code"], 719)
        self.assert_says(self.devlog("report"), r"\(719\)", "count 600,")

    def test_the_order_shows_a_read_before_its_write(self):
        records = self.stream("threadfence", DEVLOG_RING_SIZE="64K")
        self.keep("failed_expectation")
        racy = messages([record for record in records if record.get("launch") == 1])
        self.assertLess(racy.index("read slot 1"), racy.index("wrote slot 1"))
        failures = of_kind("failure", records)
        self.assertEqual(failures[0]["args"], {"index": 1, "value": 0})
        self.assertEqual({failure["launch"] for failure in failures}, {1})
        cured = [message.split()[0] for message in messages(records)[len(racy) :]]
        self.assertEqual(cured, ["wrote"] * 4 + ["read"] * 4)
        self.assert_says(self.devlog("report"), r"value == 100 \+ index", "slot 1 holds 0")

    def test_a_refused_launch_names_the_limit_it_broke(self):
        program, ring = self.post_mortem("refused_launch", "refused_launch")
        self.assert_says(program.stdout, "clear: cudaError", "blur: cudaError")
        threads, registers = ring["refused"]
        self.assertEqual((threads["block"], registers["block"]), ([2000, 1, 1], [1024, 1, 1]))
        self.assert_says(f"{threads['name']} {threads['reason']}", "clear", "1,?024")
        self.assert_says(f"{registers['name']} {registers['reason']}", "blur", "registers")
        self.assert_says(self.devlog("report"), "never ran", "<<<1, 2000>>>")

    def test_the_demo_ends_in_a_report(self):
        demo = self.execute(EXAMPLES / "demo.sh", BUILD)
        _, tail, dump, run = demo.stdout.split("\n$ devlog ")
        self.assertNotIn("no GPU", demo.stdout)
        self.assertIn("worker 3, step 60", tail)
        self.assertIn("worker 2 diverged", dump)
        self.assert_says(tail, "FAILED", "solve", "residual < 1000", "relaxing, step")
        self.assert_says(run, "A load at unmodified.cu:6 in brighten", "freed", "Died in launch 4")


if __name__ == "__main__":
    main()
