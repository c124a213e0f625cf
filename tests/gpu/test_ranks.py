"""Jobs with many ranks, on one GPU."""

import os
import signal

from harness import RUN, GpuTest, inside, main, messages, needs_program, own_lines


def job(ranks, command, variable="RANK"):
    """A launcher for a shell command, which finds its rank in $rank. It fails if its last rank does."""
    each = f"{variable}=$rank {command} <&3 &"
    return (
        "sh",
        "-c",
        f"exec 3<&0; for rank in $(seq 0 {ranks - 1}); do {each} done; wait $!; last=$?; wait; exit $last",
    )


class Ranks(GpuTest):
    def test_one_report_groups_the_ranks_that_agree(self):
        run = self.start(*RUN, *job(4, "gpu_unlinked stalled_job $rank"), DEVLOG_RING_SIZE="64K")
        for process in self.wait_for_report(lambda processes: len(processes) == 4 and all(map(inside, processes))):
            os.kill(process["pid"], signal.SIGABRT)
        run.wait(128 + signal.SIGABRT)
        self.keep("stalled_rank")

        report = self.report()
        self.assertEqual(sorted(group["ranks"] for group in report["groups"]), [[0, 1, 3], [2]])
        places = {process["rank"]: list(inside(process)) for process in report["processes"]}
        self.assertEqual(places, {rank: ["wait for the batch" if rank == 2 else "wait for peers"] for rank in range(4)})
        self.assert_says(run.stderr, "rank 2 differs", "rank 2: .*load_batch", "ranks 0, 1, 3: .*all_reduce")

    def check_archives(self, *command):
        self.execute(*command, DEVLOG_FILE=self.scratch / "rank%r.dlog")
        archives = [self.scratch / f"rank{rank}.dlog" for rank in range(2)]
        self.assertEqual(sorted(process["rank"] for process in self.report(*archives)["processes"]), [0, 1])
        self.assertEqual(messages(self.dump(*archives)), ["greeting 1"] * 2)

    @needs_program("mpirun")
    def test_ranks_come_from_mpirun(self):
        mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2)
        self.check_archives(*mpirun, *RUN, "gpu_unlinked", "greeting")

    def test_ranks_come_from_slurms_variable(self):
        self.check_archives(*RUN, *job(2, "gpu_unlinked greeting", "SLURM_PROCID"))


class SharedMemory(GpuTest):
    def in_tmpfs(self, size):
        """Gives the start of a command whose ring folder has that size."""
        mount = f'mount -t tmpfs -o size={size},mode=700 tmpfs "$DEVLOG_DIR" && exec "$@"'
        wrapper = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh")
        if self.execute(*wrapper, "true", status=None).status != 0:
            self.skipTest("this user can't mount a private tmpfs")
        return wrapper

    @needs_program("unshare")
    def test_eight_ranks_fit_in_a_containers_64_mb(self):
        """Each rank keeps its rings until it is released, and warns if they don't fit."""
        command = *self.in_tmpfs("64m"), *RUN, *job(8, "gpu_unlinked greeting")
        run = self.start(*command, DEVLOG_FILE=self.scratch / "rank%r.dlog")
        run.wait_for(r"(?s)(greeting 1.*){8}")
        self.assertEqual(own_lines(run.release().wait()), [])

    def check_warning(self, *wrapper):
        program = self.execute(*wrapper, "gpu_logging", "one_stream")
        self.assertEqual(program.stderr.count(": step "), 8000)
        (warning,) = own_lines(program)
        self.assert_says(warning, "DEVLOG_(DIR|RING_SIZE)", "kill")

    @needs_program("unshare")
    def test_a_full_folder_gives_a_warning_and_logging_goes_on(self):
        self.check_warning(*self.in_tmpfs("2m"))

    def test_a_ring_that_cant_be_reserved_gives_a_warning_and_logging_goes_on(self):
        self.check_warning("sh", "-c", 'trap "" XFSZ; ulimit -f 4096; exec "$@"', "sh")


if __name__ == "__main__":
    main()
