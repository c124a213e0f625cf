"""A stop or an exit waits for every stream, and disturbs none."""

from harness import RUN, GpuTest, main, messages


class Stops(GpuTest):
    def test_a_journalled_kernel_on_a_non_blocking_stream_is_waited_for(self):
        self.assertEqual(messages(self.stream("gpu_stops", "non_blocking", 1)), ["step 1"])
        self.assertEqual(messages(self.stream(*RUN, "gpu_stops", "non_blocking", 0)), ["step 1"])

    def test_a_stop_during_another_threads_capture_leaves_it_whole(self):
        for non_blocking in 0, 1:
            self.assertEqual(self.execute("gpu_stops", "during_capture", non_blocking).stdout, "2\n")

    def test_a_program_can_still_launch_while_a_kernel_outlasts_the_stop(self):
        self.assertEqual(self.execute("gpu_stops", "outlasted").stdout, "synchronise: cudaSuccess\n")

    def test_the_process_exits_when_main_has_called_pthread_exit(self):
        self.assertEqual(messages(self.stream("gpu_stops", "main_thread_leaves")), ["step 1"])

    def test_rings_of_a_new_size_give_back_their_pinned_memory(self):
        self.assertLess(int(self.execute("gpu_stops", "resized").stdout), 1024)


if __name__ == "__main__":
    main()
