"""Reports say who made a launch, with what, and what that memory was."""

import sys

from harness import (
    COMPILE_SECONDS,
    EXAMPLES,
    PROGRAMS,
    GpuTest,
    compute_capability,
    gpu_ring,
    line_of,
    main,
    needs_module,
    of_kind,
)

BOTH_JOURNALS = ((), ("--light",))


class Origins(GpuTest):
    source = PROGRAMS / "origins.cu"

    def fail_with(self, *command, flags=(), **options):
        """Runs a program that fails. Gives the report's text and its GPU's ring."""
        self.archive.unlink(missing_ok=True)
        program = self.execute(
            "devlog", "run", *flags, "--", *command, status=None, DEVLOG_FILE=self.archive, **options
        )
        if "FAILED" not in program.stderr and "host_pointer" in command:
            self.skipTest("this GPU can reach pageable memory")
        # A light run ends in an abort, which leaves its archive cut short, so there the rings are read.
        source = self.ring_folders() if flags else [self.archive]
        if not flags:
            self.rings = self.environment["DEVLOG_DIR"] = self.new_folder("/dev/shm")
        text = self.devlog("report", *source)
        print(text)
        self.assertLessEqual(len(text.splitlines()), 24)
        return text, gpu_ring(self.process_report(*source))

    def place(self, label):
        return f"{self.source.name}:{line_of(self.source, ' ' + label)}\\b"

    def assert_has_line(self, frames, label):
        lines = [frame.get("line") for frame in frames if frame.get("file", "").endswith(self.source.name)]
        self.assertIn(line_of(self.source, " " + label), lines, frames)


class Native(Origins):
    def test_a_pointer_to_the_hosts_memory(self):
        text, ring = self.fail_with("gpu_origins", "host_pointer")
        self.assert_says(
            text, "argument 2: points to pageable host", "launched by host_pointer at " + self.place("HOST")
        )
        args = self.assert_suspect(ring, "look_up")["args"]
        self.assertEqual([each["memory"]["state"] for each in args[:3]], ["live", "live", "host"])
        self.assertEqual((args[1]["memory"]["offset"], args[3]["type"], args[3]["value"]), (256, "float", 0.5))

    def test_a_freed_pointer_in_a_structure(self):
        for flags in BOTH_JOURNALS:
            text, ring = self.fail_with("gpu_origins", "use_after_free", flags=flags)
            self.assert_says(
                text, "12,064 bytes into", "argument 0, bytes 8-15: .*64 MiB, freed .*" + self.place("RELEASE")
            )
            memory = ring["fault"]["memory"]
            self.assertEqual((memory["state"], memory["offset"]), ("freed", 12064))
            self.assert_has_line(memory["allocated_at"], "ALLOCATE")
            self.assert_has_line(memory["freed_at"], "RELEASE")
            self.assert_has_line(self.assert_suspect(ring, "clear", launch=2)["stack"], "FREED")

    def test_a_graphs_memory_that_an_earlier_node_freed(self):
        text, ring = self.fail_with("gpu_origins", "graph_reuse")
        self.assert_says(text, "captured by .*" + self.place("NODE"), f"earlier node.*{self.place('EARLY')}.*out again")
        self.assert_suspect(ring, "look_up", node=3)

    def test_every_kind_of_memory_is_followed(self):
        self.execute("devlog", "run", "--", "gpu_origins", "every_kind", DEVLOG_FILE=self.archive)
        launches = of_kind("launch", self.dump("--launches", self.archive))
        found = [launch["args"][0]["memory"] for launch in launches]
        self.assertEqual([each.get("kind") for each in found], ["managed", "pinned", "registered", "pool", "device"])
        self.assertEqual({(each["state"], each["bytes"], each["offset"]) for each in found}, {("live", 4096, 4)})

    def test_each_refusal_has_its_numbers_and_its_remedy(self):
        if compute_capability() < (9, 0):
            self.skipTest("this GPU has no clusters")
        text, _ = self.fail_with("gpu_origins", "refusals")
        self.assert_says(
            text,
            "10 blocks in x are not a multiple of the cluster's 4; round gridDim.x up to 12",
            self.place("CLUSTER"),
            "cudaFuncAttributeNonPortableClusterSizeAllowed",
            r"100000 blocks is over the \d+ that fit at once",
            "cudaFuncAttributeMaxDynamicSharedMemorySize",
        )

    def test_code_for_another_architecture(self):
        if compute_capability() < (8, 0):
            self.skipTest("this GPU runs code for sm_75")
        sm = "{}{}".format(*compute_capability())
        text, _ = self.fail_with("gpu_origins_turing", "one_launch")
        self.assert_says(text, "sm_75 and no PTX", f"this GPU is sm_{sm}", f"arch=compute_{sm},code=sm_{sm}")
        self.assert_says(text, "launched by one_launch at " + self.place("ONLY"))


@needs_module("torch")
class PyTorch(Origins):
    source = PROGRAMS / "origins.py"

    def fail_in(self, case, flags=()):
        options = {"TORCHINDUCTOR_CACHE_DIR": self.scratch, "TORCHINDUCTOR_COMPILE_THREADS": 1}
        return self.fail_with(sys.executable, self.source, case, flags=flags, timeout=COMPILE_SECONDS, **options)

    def test_a_bad_token_names_its_line_and_its_module(self):
        text, _ = self.fail_in("bad_token", ("--light",))
        self.assert_says(text, f"launched by bad_token at {self.place('TOKEN')}, in Embedding.forward", "  with ")

    def test_a_graph_names_the_lines_that_captured_a_pointer_and_freed_it(self):
        text, _ = self.fail_in("stale_graph")
        self.assert_says(
            text, "captured by .*" + self.place("CAPTURE"), "freed .*" + self.place("RELEASE"), "MulFunctor"
        )

    def test_a_backward_kernel_names_its_forward_line(self):
        text, ring = self.fail_in("backward")
        self.assert_says(text, "in the backward pass of backward at " + self.place("FORWARD"))
        self.assert_has_line(ring["suspects"][0]["forward_stack"], "FORWARD")

    @needs_module("triton")
    def test_a_compiled_kernel_names_the_users_line(self):
        text, _ = self.fail_in("compiled")
        self.assert_says(text, "triton_poi", "launched by .* at origins.py", self.place("COMPILED"))


@needs_module("cupy")
class CuPy(GpuTest):
    def test_a_raw_kernel_is_shown_by_its_name_and_its_caller(self):
        command = ("devlog", "run", "--", sys.executable, EXAMPLES / "cupy_kernel.py")
        self.execute(*command, CUPY_CACHE_DIR=self.scratch, DEVLOG_FILE=self.archive, timeout=COMPILE_SECONDS)
        text = self.devlog("dump", "--launches", self.archive)
        self.assert_says(text, r"square  <<<.* by .* at cupy_kernel.py:\d+", r" square:\d+ .*squaring")


if __name__ == "__main__":
    main()
