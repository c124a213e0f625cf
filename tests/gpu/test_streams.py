"""The journal leaves a program's streams, chains and graphs as they are, and still follows them."""

import signal
import unittest

from harness import RUN, GpuTest, compute_capability, gpu_ring, main, messages, of_kind

needs_hopper = unittest.skipUnless((compute_capability() or (9, 0)) >= (9, 0), "dependent launch needs sm_90")


class Overlap(GpuTest):
    def check(self, *command, **variables):
        self.assertEqual(self.execute(*command, **variables).stdout, "100 met\n")

    def test_kernels_on_a_hundred_streams_run_at_once(self):
        for inspect in "on", "off":
            self.check(*RUN, "gpu_streams", "kernels", DEVLOG_INSPECT=inspect)

    def test_an_event_behind_each_kernel_holds_up_no_other(self):
        self.check(*RUN, "gpu_streams", "kernels", 1)

    def test_a_copy_behind_each_kernel_holds_up_no_other(self):
        self.check(*RUN, "gpu_streams", "kernels", 2)

    def test_journalled_launches_on_a_hundred_streams_run_at_once(self):
        self.check("gpu_streams", "journalled")

    def test_graphs_on_a_hundred_streams_run_at_once(self):
        self.check(*RUN, "gpu_streams", "graphs")

    def test_captured_launches_on_a_hundred_streams_run_at_once(self):
        self.check("gpu_streams", "graphs", 1)


class Following(GpuTest):
    @needs_hopper
    def test_a_chain_overlaps_and_is_no_suspect_once_it_has_ended(self):
        program, ring = self.post_mortem("chain", *RUN, "gpu_streams", "chain", DEVLOG_INSPECT="off")
        self.assertIn("1 met", program.stdout)
        self.assert_suspect(ring, "store", launch=1003)

    @needs_hopper
    def test_a_chain_in_a_graph_overlaps(self):
        self.assertEqual(self.execute(*RUN, "gpu_streams", "chain_in_graph").stdout, "1 met\n")

    def test_a_launch_is_named_after_the_journal_has_wrapped(self):
        _, ring = self.post_mortem("lapped", *RUN, "gpu_streams", "lapped", DEVLOG_INSPECT="off")
        self.assert_suspect(ring, "store_when", launch=1)

    def test_a_plain_launch_never_takes_the_number_of_a_journalled_one(self):
        records = of_kind("log", self.stream("gpu_streams", "same_shape"))
        self.assertEqual([record.get("launch", 0) for record in records], [1, 0, 2, 0, 3, 0])

    def test_a_green_context_logs_into_its_primary_contexts_ring(self):
        records = self.stream(*RUN, "gpu_streams", "green")
        self.assertEqual([(record["seq"], record["launch"]) for record in records], [(0, 1), (1, 2)])

    def test_an_error_is_kept_whichever_call_gives_it(self):
        self.execute(*RUN, "gpu_streams", "abrupt", status=-signal.SIGABRT, DEVLOG_INSPECT="off")
        self.assertEqual(gpu_ring(self.process_report())["error"]["code"], 700)


class Graphs(GpuTest):
    def test_updates_succeed_and_every_graphs_records_have_their_launch(self):
        records = self.stream(*RUN, "gpu_streams", "updates")
        places = [(record["args"]["value"], record.get("launch"), record.get("node")) for record in records]
        self.assertEqual(places, [(number, number + 1, 1) for number in range(100)])

    def test_recaptured_launches_update_their_graph(self):
        records = self.stream("gpu_streams", "updates", 1)
        self.assertEqual([record.get("launch") for record in records], list(range(1, 400, 4)))

    def test_a_kernel_in_a_conditional_nodes_body_logs(self):
        self.assertEqual(messages(self.stream(*RUN, "gpu_streams", "conditional")), ["value 7"])


if __name__ == "__main__":
    main()
