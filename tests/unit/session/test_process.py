"""The library inside a process that closes descriptors, has children, calls exec, or ends in an unusual way."""

import os
import signal
import subprocess
import sys
import unittest

from harness import BUILD, DEVLOG, Case, wait_until

STEPS = BUILD / "bin/session_steps"
RUN = DEVLOG, "run"
PRELOAD = BUILD / "lib/devlog/libdevlog-preload.so"
FAKE_DRIVER = BUILD / "tests/unit/cuda/current"
LIBRARIES = subprocess.check_output(["ldd", STEPS], text=True)
SANITIZED = "san.so" in LIBRARIES
CLOSES_OURS = unittest.skipIf("tsan" in LIBRARIES, "TSan takes the closing of another thread's descriptor for a race")
KILLED = -signal.SIGKILL


class StepsCase(Case):
    def steps(self, steps, under=(), **options):
        return self.finish(*under, STEPS, *steps.split(), **options)

    def notes(self, *source, **options):
        return [int(record["message"].split()[1]) for record in self.records(*source, **options)]

    def archives(self):
        """The notes in run.dlog, run.dlog.2 and so on."""
        return [self.notes(file) for file in sorted(self.folder.glob("run.dlog*"))]

    def states(self):
        return [self.report(folder)["processes"][0]["state"] for folder in sorted(self.rings.iterdir())]


@CLOSES_OURS
class Descriptors(StepsCase):
    def assert_data_is_untouched(self):
        self.assertEqual([file.name for file in self.folder.glob("data*") if file.stat().st_size != 0], [])

    def test_a_daemon_keeps_its_files_and_is_alive_and_is_archived(self):
        steps = "start notes=2 flush sweep=3 chdir=/ notes=2 flush pause count_closed notes=2"
        daemon = self.spawn(STEPS, *steps.split(), file="run.dlog", dir="rings").paused()
        self.assert_data_is_untouched()
        self.assertEqual(self.states(), ["running"])
        self.assertEqual(daemon.resume().out.all(), "paused\nclosed 0\n")
        self.assertEqual((daemon.status(), daemon.err.all(), self.pids()), (0, "", set()))
        self.assert_data_is_untouched()
        self.assertEqual(self.archives(), [list(range(6))])

    def test_a_file_that_took_the_archives_place_is_left_alone(self):
        daemon = self.spawn(STEPS, "start", "pause", "sweep=3", "notes=1", file="run.dlog").paused()
        (self.folder / "run.dlog").unlink()
        (self.folder / "run.dlog").touch()
        self.assertIn("The archive ends here", daemon.resume().err.all())
        self.assertEqual((self.folder / "run.dlog").stat().st_size, 0)

    def test_a_data_file_that_took_the_number_of_stderr_is_not_printed_in(self):
        for steps in "start sweep=0", "close=2 start open=data", "start close=2 open_cloexec=data":
            with self.subTest(steps):
                self.steps(f"{steps} notes=1 flush warn", output="text")
                self.assert_data_is_untouched()

    def test_a_redirected_stderr_is_followed(self):
        self.steps("start redirect=log notes=1 flush warn", output="text")
        self.assertRegex((self.folder / "log").read_text(), "note 0\ndevlog: devlog_bind_module")

    def test_a_warning_past_the_limit_on_a_files_size_raises_no_signal(self):
        self.steps("redirect=log limit_files=8 warn warn")


class Archives(StepsCase):
    def test_children_of_one_run_keep_each_others(self):
        script = f"for n in 0 1 2; do {STEPS} from=$n notes=1; done"
        self.finish(*RUN, "sh", "-c", script, file="run.dlog")
        self.assertEqual(self.archives(), [[0], [1], [2]])

    def test_children_of_one_program_keep_each_others(self):
        for how in "fork", "exec":
            with self.subTest(how):
                children = (f"child={how} start from={n} notes=1 end" for n in (0, 1, 2))
                self.steps(" ".join(children), file="run.dlog")
                self.assertEqual(self.archives(), [[0], [1], [2]])

    def test_a_child_keeps_its_parents_whether_that_is_open_or_closed(self):
        for stop in "", "stop":
            self.steps(f"start notes=1 {stop} child=exec start from=1 notes=1 end", file="run.dlog")
            self.assertEqual(self.archives(), [[0], [1]])

    def test_a_program_keeps_the_one_from_before_its_exec(self):
        self.steps("start notes=1 stop exec start from=1 notes=1", file="run.dlog")
        self.assertEqual(self.archives(), [[0], [1]])

    def test_a_fresh_run_replaces_an_old_runs(self):
        for first, under in enumerate([(), (), RUN, RUN]):
            self.steps(f"start from={first} notes=1", under, file="run.dlog")
            self.assertEqual(self.archives(), [[first]])


class FailedOutputs(StepsCase):
    def undelivered(self):
        return self.report()["processes"][0]["undelivered"]

    def test_records_that_an_archive_took_and_never_wrote_are_counted(self):
        self.steps("start notes=10 flush limit_files=1 notes=5 flush notes=2", file="run.dlog")
        self.assertEqual(self.undelivered(), 7)
        self.assertNotIn("Nothing was lost", self.devlog("report"))

    def test_records_that_stderr_refused_are_counted(self):
        self.steps("start redirect=log limit_files=1000 notes=100", output="text")
        self.assertEqual(self.undelivered(), 100 - (self.folder / "log").read_text().count("\n"))

    def test_records_that_another_output_took_are_not_counted(self):
        self.steps("start limit_files=1 notes=5", file="run.dlog", output="text")
        self.assertEqual(self.undelivered(), 0)


class Exit(StepsCase):
    @unittest.skipIf(SANITIZED, "a sanitizer's own thread outlives the program's")
    def test_the_process_exits_with_its_last_thread(self):
        for under in (), RUN:
            process = self.spawn(*under, STEPS, "start", "leave_main", "pause", "notes=1", output="text").paused()
            self.assertEqual(process.resume().status(), 0)
            self.assertEqual((process.out.all(), self.pids()), ("paused\nexit handler\n", set()))
            self.assertRegex(process.err.all(), r"\A.*note 0\n\Z")

    def test_the_callback_ends_before_any_static_object_does(self):
        for steps in "static start_with_callback", "start_with_callback static":
            for ending in "", "flush exit_on_thread":
                with self.subTest(steps=steps, ending=ending):
                    out, err = self.steps(f"{steps} notes=3 {ending}")
                    self.assertEqual(out, "callback got 3\n")
                    self.assertIn("1 of the records came too late for the callback", err)
                    self.assertEqual(self.notes(), [0, 1, 2, 3])

    def test_a_destructor_that_flushes_still_reaches_the_callback(self):
        self.assertEqual(self.steps("start_with_callback static=flushes notes=3"), ("callback got 4\n", ""))
        self.assertEqual(self.pids(), set())

    def test_the_callbacks_library_stays_loaded_until_the_stop(self):
        plugin = BUILD / "lib/libsession_callback_plugin.so"
        out, _ = self.steps(f"load_and_unload={plugin} notes=1 stop say_if_loaded={plugin}")
        self.assertEqual(out, "plugin got 1\nunloaded\n")

    def test_quick_exit_and_exit_without_handlers_deliver_and_finish_the_archive(self):
        for step in "quick_exit=0", "_exit=0":
            self.assertEqual(self.steps(f"notes=3 {step}", RUN, file="run.dlog"), ("", ""))
            self.assertEqual((self.archives(), self.pids()), ([[0, 1, 2]], set()))
        self.assertIn("EXITED  with status 3", self.steps("notes=1 quick_exit=3", RUN, status=3)[1])

    def test_quick_exit_is_no_kill_in_a_linked_program(self):
        self.assertIn("note 2", self.steps("start notes=3 quick_exit=0", output="text")[1])
        self.assertEqual(self.states(), ["exited"])


class Exec(StepsCase):
    def test_every_variant_delivers_and_is_no_kill(self):
        for how in "execl", "execlp", "execle", "execv", "execvp", "execve", "execvpe", "fexecve":
            with self.subTest(how):
                out, err = self.steps(f"notes=2 shell={how}", RUN, output="text")
                self.assertEqual(out, "word given\n" if how.endswith("e") else "word\n")
                self.assertRegex(err, r"\A.*note 0\n.*note 1\n\Z")
                self.assertEqual(self.pids(), set())

    def test_the_archive_is_whole_after_one_that_failed_and_one_that_did_not(self):
        self.steps("notes=1 shell=missing notes=1 shell=execv", RUN, file="run.dlog")
        self.assertEqual(self.archives(), [[0, 1]])

    def test_a_kill_after_one_that_failed_or_a_childs_is_a_kill(self):
        for steps in "shell=missing", "child=vfork end":
            self.finish("env", f"LD_PRELOAD={PRELOAD}", STEPS, "notes=1", *steps.split(), "kill", status=KILLED)
        self.assertEqual(self.states(), ["killed", "killed"])

    def test_a_linked_program_recognises_its_rings_from_before(self):
        self.steps("start notes=1 exec start")
        self.assertNotEqual(self.states(), ["killed"])
        self.assertEqual(self.notes(), [0])


class WithDriver(StepsCase):
    """The fake driver's context fails once the file `fault` exists."""

    def paused(self, steps, under=(), **variables):
        fake = {"LD_LIBRARY_PATH": FAKE_DRIVER, "FAKE_DRIVER_FAULT": "fault", **variables}
        return self.spawn(*under, STEPS, *steps.split(), **fake).paused()

    def test_a_busy_ring_does_not_hold_up_the_flush_of_a_dead_one(self):
        process = self.paused("start_with_slow_callback flood pause flush pause")
        (self.folder / "fault").touch()
        process.err.expect("FAILED  illegal memory access")
        process.resume().paused()

    def test_a_survivor_is_reported_before_it_ends_and_only_once(self):
        for steps in "start pause", "start pause stop pause":
            (self.folder / "fault").unlink(missing_ok=True)
            run = self.paused(steps, RUN)
            (self.folder / "fault").touch()
            if "stop" in steps:
                run.resume().paused()
            run.err.expect("FAILED  illegal memory access")
            self.assertEqual(run.resume().err.all().count("FAILED"), 1)

    @unittest.skipIf(SANITIZED, "a sanitizer's own thread outlives the program's")
    def test_the_drivers_threads_do_not_keep_a_linked_program_alive(self):
        for name in "cuda-EvtHandlr", "cuda00001400006":
            self.assertEqual(self.paused("start leave_main pause", FAKE_DRIVER_THREAD=name).resume().status(), 0)

    @unittest.skipIf(SANITIZED, "a sanitizer doesn't expect clone")
    def test_a_killed_process_is_dead_though_its_mappings_live_on(self):
        process = self.paused("start keep_mappings pause")
        process.kill()
        process.status()
        self.assertEqual(self.states(), ["killed"])

    @CLOSES_OURS
    def test_a_daemon_takes_its_lock_again(self):
        self.paused("start sweep=3 pause")
        wait_until(lambda: self.states() == ["running"])

    def test_a_stop_makes_no_call_that_would_hold_up_later_launches(self):
        (self.folder / "busy").touch()
        process = self.paused("start stop pause", FAKE_DRIVER_BUSY="busy")
        (self.folder / "busy").unlink()
        self.assertEqual(process.resume().status(), 0)
        self.assertEqual(process.out.all(), "paused\n")


@unittest.skipIf(SANITIZED, "the test mixes sanitized libraries with programs that have another sanitizer, or none")
class OtherLibraries(StepsCase):
    def test_a_copy_that_is_opened_by_path_acts_on_the_one_session(self):
        script = f"""
import ctypes as c
library = c.CDLL({str(BUILD / "lib/libdevlog.so")!r})
@c.CFUNCTYPE(None, c.POINTER(c.c_void_p), c.c_size_t, c.c_void_p)
def show(records, count, user):
    print(library.devlog_record_count(c.c_void_p(records[0])), library.devlog_record_arg_int(c.c_void_p(records[0]), 0))
plugin = c.CDLL({str(BUILD / "lib/libsession_failing_plugin.so")!r})
library.devlog_note(b"note %d", 7)
print(library.devlog_take_failures(show, None))
"""
        out, err = self.finish(*RUN, sys.executable, "-c", script, output="text")
        self.assertEqual(out, "3 11\n3\n")
        self.assertRegex(err, r"note 7\n\Z")

    def test_another_dlsym_works_on_either_side_of_ours(self):
        def look(*libraries):
            return self.finish(
                BUILD / "bin/session_looker", LD_PRELOAD=":".join(map(str, libraries)), LD_LIBRARY_PATH=FAKE_DRIVER
            )[0]

        usual, from_start = (BUILD / f"lib/libsession_interposer_{name}.so" for name in ("NEXT", "DEFAULT"))
        for libraries in (PRELOAD, usual), (usual, PRELOAD), (from_start, PRELOAD):
            with self.subTest(libraries):
                self.assertEqual(look(*libraries), f"interposed {PRELOAD.name}\n")
        self.assertEqual(look(PRELOAD, from_start), f"plain {PRELOAD.name}\n")  # Chaining would never end.

    def test_a_sanitizer_can_start(self):
        (self.folder / "main.c").write_text("int main(void) { return 5; }\n")
        compiler = os.environ.get("CC", "cc")
        if subprocess.run([compiler, "-fsanitize=address", "main.c"], cwd=self.folder).returncode != 0:
            self.skipTest("the compiler has no AddressSanitizer")
        self.finish(self.folder / "a.out", LD_PRELOAD=PRELOAD, status=5)


@unittest.skipIf(SANITIZED, "a sanitizer keeps freed memory")
class Restarts(StepsCase):
    def growth_kib(self, how, **settings):
        """How much address space and resident memory each restart takes."""
        lines = self.steps(f"restarts={how}", **settings)[0].splitlines()
        before, after = ([int(word) for word in line.split()] for line in lines)
        growth = [(late - early) / 200 for early, late in zip(before, after, strict=True)]
        print(f"KiB of address space and of memory for each restart, {how}: {growth}")
        return growth

    def test_the_same_rings_take_nothing(self):
        self.assertLess(max(self.growth_kib("same", output="text", file="run.dlog")), 16)

    def test_rings_of_a_new_size_give_their_memory_back(self):
        mapped, resident = self.growth_kib("resized")
        self.assertLess(resident, 100)
        self.assertLess(mapped, 2048)


if __name__ == "__main__":
    unittest.main()
