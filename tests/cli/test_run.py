"""`devlog run`, with no GPU: what it passes on, what it reports, and what it leaves."""

import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import unittest
from pathlib import Path

from harness import BUILD, DEVLOG, SUBJECT, UNLINKED, Case, numbers, parse_lines

RUN = DEVLOG, "run", "--"


class StandsIn(Case):
    def test_streams_arguments_and_status_pass_with_no_word_from_devlog(self):
        run = self.spawn(DEVLOG, "run", "sh", "-c", 'cat; echo "$1" >&2; exit 42', "sh", "--help me")
        self.assertEqual(run.communicate(b"typed"), (b"typed", b"--help me\n"))
        self.assertEqual(run.returncode, 42)
        self.assertEqual(self.pids(), set())

    def test_it_dies_as_its_command_did(self):
        for number in signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE:
            self.assertEqual(self.finish(*RUN, "sh", "-c", f"kill -{number:d} $$", status=-number), ("", ""))

    def test_a_command_that_cannot_run_gives_the_shells_statuses(self):
        (self.folder / "plain").write_text("")
        self.assertIn("no-such-program", self.refusal("run", "no-such-program", status=127))
        self.assertIn("./plain", self.refusal("run", "./plain", status=126))

    def test_signals_reach_the_command(self):
        for name in "TERM", "INT", "HUP", "USR1":
            run = self.spawn(*RUN, "sh", "-c", f"trap 'exit 9' {name}; echo paused; read word").paused()
            run.send_signal(signal.Signals[f"SIG{name}"])
            self.assertEqual(run.status(), 9)

    def count_signals(self, send, *before):
        """Counts the real-time signals that the command gets from send(run), as those are never merged."""
        script = (
            "import signal as s\n"
            "both = {s.SIGRTMIN, s.SIGRTMIN + 1}\n"
            "s.pthread_sigmask(s.SIG_BLOCK, both)\n"
            "print('paused', flush=True)\n"
            "while s.sigwait(both) == s.SIGRTMIN: print('signalled')\n"
        )
        run = self.spawn(*RUN, *before, sys.executable, "-c", script).paused()
        send(run)
        run.send_signal(signal.SIGRTMIN + 1)
        return run.out.all().count("signalled")

    def test_a_signal_arrives_once_however_it_is_sent(self):
        def to_group(run):
            os.killpg(run.pid, signal.SIGRTMIN)

        def to_run(run):
            run.send_signal(signal.SIGRTMIN)

        def to_each_process(run):
            for pid in run.pid, *map(int, Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()):
                os.kill(pid, signal.SIGRTMIN)

        self.assertEqual(self.count_signals(to_group), 1)
        self.assertEqual(self.count_signals(to_run), 1)
        self.assertEqual(self.count_signals(to_each_process), 1)
        self.assertEqual(self.count_signals(lambda run: [send(run) for send in (to_group, to_run, to_group)]), 3)
        self.assertEqual(self.count_signals(to_group, "setsid"), 1)

    def test_a_signal_to_it_and_then_to_its_group_arrives_once(self):
        """This is what timeout(1) does."""
        script = (
            "import signal as s\n"
            "both = {s.SIGTERM, s.SIGRTMIN}\n"
            "s.pthread_sigmask(s.SIG_BLOCK, both)\n"
            "print('paused', flush=True)\n"
            "while s.sigwait(both) == s.SIGTERM: print('signalled', flush=True)\n"
        )
        run = self.spawn(*RUN, sys.executable, "-c", script).paused()
        run.terminate()
        os.killpg(run.pid, signal.SIGTERM)
        run.out.expect("signalled")
        run.send_signal(signal.SIGRTMIN)
        self.assertEqual(run.out.all().count("signalled"), 1)

    def test_it_goes_on_after_its_group_was_stopped_and_it_alone_was_continued(self):
        run = self.spawn(*RUN, UNLINKED, "pause").paused()
        os.killpg(run.pid, signal.SIGSTOP)
        os.waitpid(run.pid, os.WUNTRACED)
        run.send_signal(signal.SIGCONT)
        self.assertEqual(run.resume().status(), 0)

    def test_a_program_built_with_address_sanitizer_starts_and_keeps_its_options(self):
        needed = subprocess.check_output(["readelf", "-d", BUILD / "lib/devlog/libdevlog-preload.so"], text=True)
        if re.search("lib[at]san", needed):
            self.skipTest("devlog itself is built with a sanitizer, whose runtime can't be mixed with another")
        source = self.folder / "overflow.c"
        source.write_text(
            "int main(int count, char **words) { volatile char bytes[1], *at = bytes; return at[count]; }"
        )
        own = self.folder / "own.c"
        own.write_text('const char *__asan_default_options(void) { return "detect_leaks=0"; }')
        for name, more in ("plain", []), ("with_defaults", [own]):
            subprocess.run(["gcc", "-fsanitize=address", source, *more, "-o", self.folder / name], check=True)
        options = "exitcode=7:symbolize=0"
        for words in ["./plain"], ["./with_defaults"], ["sh", "-c", f"ASAN_OPTIONS={options} ./plain; exit $?"]:
            _, err = self.finish(*RUN, *words, status=7, ASAN_OPTIONS=options)
            self.assertIn("stack-buffer-overflow", err)

    def test_killing_it_kills_the_command(self):
        run = self.spawn(*RUN, UNLINKED, "pause").paused()
        run.kill()
        self.assertEqual(run.out.all(), "paused\n")

    def test_the_keyboards_interrupt_arrives_once(self):
        script = (
            "import signal as s\n"
            "both = {s.SIGINT, s.SIGTERM}\n"
            "s.pthread_sigmask(s.SIG_BLOCK, both)\n"
            "print('ready', flush=True)\n"
            "while s.sigwait(both) == s.SIGINT: print('interrupted', flush=True)\n"
        )
        run, terminal = self.on_terminal(*RUN, sys.executable, "-c", script)
        terminal.expect("ready")
        # While it is stopped it can't pass the signal on, so a second one would arrive apart from the first.
        run.send_signal(signal.SIGSTOP)
        os.waitpid(run.pid, os.WUNTRACED)
        terminal.type("\x03")
        terminal.expect("interrupted")
        run.send_signal(signal.SIGTERM)
        run.send_signal(signal.SIGCONT)
        self.assertEqual((terminal.all().count("interrupted"), run.status()), (1, 0))

    def test_a_shell_can_suspend_and_resume_it(self):
        _, terminal = self.on_terminal("sh", "-i", PS1="prompt>")
        terminal.type(f"{DEVLOG} run {UNLINKED} pause pause\n")
        terminal.expect("paused")
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.type("fg\n\n")
        terminal.expect("paused")

    def test_the_command_inherits_the_same_signals_and_files(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})

        for words in ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
            popen = {"preexec_fn": prepare}
            self.assertEqual(self.finish(*RUN, *words, popen=popen), self.finish(*words, popen=popen))

    def test_other_preloads_keep_working(self):
        out, _ = self.finish(*RUN, "hostid", LD_PRELOAD=BUILD / "lib/libcli_bystander.so")
        self.assertEqual(out, "00005eed\n")

    def test_it_works_from_a_folder_with_a_space(self):
        tree = self.folder / "my tools"
        shutil.copytree(BUILD / "bin", tree / "bin", ignore=lambda _, names: set(names) - {"devlog", ".devlog-source"})
        shutil.copytree(BUILD / "lib/devlog", tree / "lib/devlog")
        _, err = self.finish(tree / "bin/devlog", "run", UNLINKED, "count=1", output="json")
        self.assertEqual(numbers(parse_lines(err)), [0])


class Logs(Case):
    def test_a_program_needs_no_linking_and_one_that_starts_gets_each_record_once(self):
        for words in [UNLINKED], [SUBJECT], [SUBJECT, "start"]:
            _, err = self.finish(*RUN, *words, "count=3", output="json")
            self.assertEqual(numbers(parse_lines(err)), [0, 1, 2])
            self.assertEqual(self.pids(), set())

    def test_leaving_with_no_exit_handlers_is_clean_and_loses_nothing(self):
        for step in "_exit=0", "_Exit=0":
            _, err = self.finish(*RUN, UNLINKED, "count=3", step, output="json")
            self.assertEqual(numbers(parse_lines(err)), [0, 1, 2])
            self.assertEqual(self.pids(), set())

    def test_the_rings_are_kept_when_an_output_lacks_records(self):
        _, err = self.finish(*RUN, UNLINKED, "count=3", file="absent/run.dlog")
        (pid,) = re.findall(r"didn't take every record.*`devlog dump (\d+)`", err)
        self.assertEqual(numbers(self.records(pid)), [0, 1, 2])

    def test_a_process_with_another_ring_folder_reports_and_tidies_for_itself(self):
        elsewhere = *RUN, "env", "DEVLOG_DIR=elsewhere", UNLINKED
        self.finish(*elsewhere, "count=1")
        self.assertEqual(list((self.folder / "elsewhere").iterdir()), [])
        self.assertIn("FAILED  expectation", self.finish(*elsewhere, "expect=11")[1])

    def test_a_failure_gets_one_report_and_keeps_its_rings(self):
        for step, status in ("raise=9", -9), ("assert=11", -6), ("expect=11", 0), ("exit=3", 3):
            with self.subTest(step):
                _, err = self.finish(*RUN, UNLINKED, "tile=5", step, status=status)
                self.assertTrue(err.endswith(self.devlog("report")), err)
                self.assertEqual(err.count("tile 5"), 1)

    def test_a_blocked_stderr_does_not_hold_it(self):
        run = self.spawn(
            *RUN, "sh", "-c", f"head -c 65536 /dev/zero >&2; exec {UNLINKED} raise=9", popen={"pipesize": 65536}
        )
        self.assertEqual(run.status(), -9)

    def test_the_signal_is_stored(self):
        self.finish(*RUN, UNLINKED, "raise=9", status=-9)
        self.assertEqual(self.report()["processes"][0]["signal"], 9)

    def test_children_are_one_job_and_earlier_runs_are_left_alone(self):
        earlier = self.dead("")
        script = f"RANK=0 {UNLINKED} tile=1; RANK=1 {UNLINKED} tile=2 raise=9; true"
        _, err = self.finish(*RUN, "sh", "-c", script)
        self.assertTrue(err.endswith(self.devlog("report")), err)
        states = [(process["rank"], process["state"]) for process in self.report()["processes"]]
        self.assertEqual(sorted(states), [(0, "exited"), (1, "killed")])
        self.assertEqual(self.finish(*RUN, UNLINKED, "tile=3"), ("", ""))
        self.assertEqual(len(self.pids() - {earlier}), 2)
        self.assertIn(earlier, self.pids())

    def test_a_stale_build_is_suspected_only_where_records_were_expected(self):
        def run_without_statements(**settings):
            """With no GPU here, the rings are edited to be those of a program that used one and has no statements."""
            run = self.spawn(*RUN, UNLINKED, "pause", "exit=1", **settings).paused()
            host = max(self.rings.glob("*/host.ring"), key=lambda path: int(path.parent.name.split("-")[1]))
            with host.open("r+b") as ring:
                os.pwrite(ring.fileno(), struct.pack("<I", 0), modules_offset)
                gpu = bytearray(ring.read())
            struct.pack_into("<i", gpu, device_offset, 0)
            host.with_name("gpu0.ring").write_bytes(gpu)
            return run.resume().err.all()

        device_offset, modules_offset = 408, 1520
        for settings in {"output": ""}, {}, {"level": "off", "output": "text"}:
            self.assertNotIn("stale build", run_without_statements(**settings))
        for settings in {"output": "text"}, {"level": "debug"}, {"filter": "block=0"}:
            self.assertIn("stale build", run_without_statements(**settings))
        for words, said in (["dump"], True), (["dump", "-o", "trace"], False), (["report"], False):
            self.assertEqual("stale build" in self.finish(DEVLOG, *words)[1], said)
        self.assertNotIn("stale build", self.finish(DEVLOG, "dump", self.dead(""))[1])

    def test_its_own_pid_names_its_job(self):
        run = self.spawn(*RUN, UNLINKED, "count=2", "pause").paused()
        self.assertEqual(numbers(self.records(run.pid)), [0, 1])


def open_mpi(job, rank):
    return {"PMIX_NAMESPACE": f"prterun-node-{job}@1", "OMPI_COMM_WORLD_RANK": rank}


def slurm(job, rank):
    return {"SLURM_JOB_ID": 17, "SLURM_STEP_ID": job, "SLURM_STEP_NUM_TASKS": 3, "SLURM_PROCID": rank}


def torchrun(job, rank):
    error_file = f"/tmp/torchelastic_{job}/none_x/attempt_0/{rank}/error.json"
    return {"TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_ERROR_FILE": error_file, "RANK": rank}


def hydra(_, rank):
    return {"PMI_RANK": rank, "PMI_SIZE": 3}


class Ranks(Case):
    def job_name(self, variables):
        return self.finish(*RUN, "printenv", "DEVLOG_JOB", **variables)[0]

    def test_a_launchers_ranks_share_a_job_and_nothing_else_does(self):
        for launcher in open_mpi, slurm, torchrun:
            self.assertEqual(self.job_name(launcher(1, 0)), self.job_name(launcher(1, 1)))
            self.assertNotEqual(self.job_name(launcher(1, 0)), self.job_name(launcher(2, 0)))
        for variables in {}, {"SLURM_JOB_ID": 17}, {**slurm(1, 0), "SLURM_STEP_NUM_TASKS": 1}:
            self.assertNotEqual(self.job_name(variables), self.job_name(variables))

    def test_the_ranks_of_one_hydra_proxy_share_a_job_even_through_wrappers(self):
        rank = f"{DEVLOG} run printenv DEVLOG_JOB"
        proxy = "sh", "-c", f"PMI_RANK=0 {rank}; PMI_RANK=1 sh -c '{rank}; true'; true"
        first, second = (self.finish(*proxy, PMI_SIZE=2)[0].split() for _ in range(2))
        self.assertEqual(first, 2 * first[:1])
        self.assertNotEqual(first[0], second[0])

    def start_ranks(self, launcher, *endings):
        return [
            self.spawn(*RUN, UNLINKED, "stuck=1", ending, **launcher(1, rank)).paused()
            for rank, ending in enumerate(endings)
        ]

    def test_one_report_covers_all_ranks_and_groups_them(self):
        for launcher in open_mpi, slurm, torchrun, hydra:
            clean, *doomed = self.start_ranks(launcher, "exit=0", "raise=15", "raise=15")
            self.assertEqual(clean.resume().status(), 0)
            for run in doomed:
                run.resume()
            texts = sorted(run.err.all() for run in (clean, *doomed))
            self.assertEqual(texts, ["", "", self.devlog("report")])
            self.assertEqual(sorted(group["ranks"] for group in self.report()["groups"]), [[0], [1, 2]])

    def test_a_hung_rank_is_in_the_report_and_gets_no_second_one(self):
        failing, hung = self.start_ranks(open_mpi, "exit=1", "exit=0")
        self.assertIn("wait full[1]", failing.resume().err.all())
        hung.terminate()
        self.assertEqual((hung.err.all(), hung.status()), ("", -signal.SIGTERM))

    def test_the_last_clean_rank_removes_all_the_rings(self):
        for run in self.start_ranks(open_mpi, "exit=0", "exit=0"):
            self.assertEqual(len(self.pids()), 2)
            self.assertEqual((run.resume().err.all(), run.status()), ("", 0))
        self.assertEqual(self.pids(), set())


if __name__ == "__main__":
    unittest.main()
