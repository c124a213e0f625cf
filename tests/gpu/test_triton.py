"""Statements in Triton kernels."""

from harness import PROGRAMS, RUN, gpu_ring, line_of, main, messages, needs_module
from process import json_lines
from python_harness import PythonTest

KERNELS = PROGRAMS / "triton_kernels.py"
START = """
    import devlog, devlog.triton as dl, math, torch, triton_kernels as kernels
    devlog.start()
    x = torch.arange(4096, dtype=torch.float32, device="cuda")

    def same(got, wanted):
        assert got == wanted, f"{len(got)} of {len(wanted)}: {str(got)[:1500]} != {str(wanted)[:1500]}"

    def messages(records):
        return sorted(record.message for record in records)
"""


@needs_module("triton")
@needs_module("torch")
class Triton(PythonTest):
    def test_scalars_give_a_record_for_each_program_with_its_place_and_names(self):
        self.python(
            START,
            f"""
            with devlog.capture() as records:
                kernels.scalars[(3,)](x, 3)
            same(messages(records), ["program 0 of 3", "program 1 of 3", "program 2 of 3"])
            for record in records:
                same([record.file, record.line], [{str(KERNELS)!r}, {line_of(KERNELS, "# SCALARS")}])
                same([record.function, record.args], ["scalars", {{"tl.program_id(0)": record.block[0], "n": 3}}])
            x[0] = 1.5
            with devlog.capture() as records:
                kernels.types[(1,)](x, 3)
            same(messages(records), [f"1.5 1.5 1.5 nan {{-3 * 2**58 - 1}} -3 253 true {{x.data_ptr():#x}}"])
            assert records[0].args["wide"] == -3 * 2**58 - 1 and math.isnan(records[0].args["x * float('nan')"])
            """,
        )

    def test_each_element_is_logged_exactly_once(self):
        self.python(
            START,
            """
            for block, warps, n in (2, 4, 5), (16, 4, 40), (128, 4, 256), (128, 8, 250), (2048, 4, 4096), (64, 1, 64):
                y = x.clone()
                with devlog.capture() as records:
                    kernels.elements[(math.ceil(n / block),)](y, n, block, num_warps=warps)
                same(sorted((r.args["at"], r.args["value"]) for r in records), [(i, i) for i in range(n)])
                assert torch.equal(y[:n], x[:n] * 2)
            """,
        )

    def test_each_element_of_a_matrix_product_is_logged_exactly_once(self):
        self.python(
            START,
            """
            for size in 16, 64:
                tile = (x[: size * size] % 3).reshape(size, size)
                total = (tile.cpu() @ tile.cpu() * 3).int()
                with devlog.capture() as records:
                    kernels.product[(1,)](tile, 3, size)
                wanted = [f"step {step}" for step in range(3)] + [f"largest {total.max()}"]
                for name, values in ("cell", total.flatten()), ("row", total.sum(1)), ("column", total.sum(0)):
                    wanted += [f"{name} {at} {value}" for at, value in enumerate(values.tolist())]
                same(messages(records), sorted(wanted))
            """,
        )

    def test_expect_gives_the_mask_and_check_raises_once(self):
        self.python(
            START,
            f"""
            kernels.guarded[(1,)](x, 13)
            try:
                devlog.check()
                raise SystemExit("check didn't raise")
            except devlog.KernelFailure as error:
                (failure,) = error.failures
            same([failure.count, messages(failure.records)], [3, ["at=13"]])
            same([failure.records[0].expression, failure.records[0].line], ["at < n", {line_of(KERNELS, "# EXPECT")}])
            same(x[:16].tolist(), [1] * 13 + [13, 14, 15])
            devlog.check()
            """,
            DEVLOG_STRICT=1,
        )

    def test_the_last_record_survives_a_fault(self):
        program = self.python(START, "kernels.faults[(1,)](x, 64)\ntorch.cuda.synchronize()\n", status=1)
        self.assertEqual(messages(self.dump()), ["about to store 64 TiB away"])
        self.assertIn("about to store 64 TiB away", program.stderr.partition("Traceback")[2])
        self.assertEqual(gpu_ring(self.process_report())["fault"]["line"], line_of(KERNELS, "# FAULT"))

    def test_statements_need_no_start_under_run_and_do_nothing_alone(self):
        script = START.replace("devlog.start()", ""), "kernels.scalars[(1,)](x, 7)\nprint(x.sum().item())\n"
        under_run = self.python(*script, under=RUN, DEVLOG_OUTPUT="json")
        self.assertEqual(messages(json_lines(under_run.stderr)), ["program 0 of 7"])
        self.assertEqual(self.python(*script).stderr, "")

    def test_statements_log_after_a_late_start_and_in_each_replay_of_a_graph(self):
        self.python(
            START.replace("devlog.start()", ""),
            """
            kernels.scalars[(1,)](x, 3)
            with devlog.capture() as records:
                kernels.scalars[(1,)](x, 5)
            same(messages(records), ["program 0 of 5"])
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                kernels.scalars[(1,)](x, 7)
            with devlog.capture() as records:
                graph.replay()
                graph.replay()
            same(messages(records), ["program 0 of 7"] * 2)
            """,
        )

    def test_redirect_serves_an_unchanged_kernel(self):
        program = self.python(
            START,
            """
            dl.redirect()
            with devlog.capture() as records:
                kernels.unchanged[(1,)](x, 2)
            same(messages(records), ["100% of: 2", *(f"idx ({i}) value: {i}" for i in range(4))])
            print("printed", flush=True)
            kernels.unchanged[(1,)](x, 3, debug=True)
            torch.cuda.synchronize()
            """,
            status=1,
        )
        self.assertEqual(program.stdout.splitlines()[:1], ["printed"])
        self.assertIn("device-side assert", program.stderr)
        (failure,) = [record for record in self.dump() if record["kind"] == "failure"]
        self.assertEqual((failure["message"], failure["expression"]), ("past the end", "at < n"))
        self.assertEqual((failure["line"], failure["fatal"]), (line_of(KERNELS, "# ASSERT"), True))

    def test_statements_pass_through_torch_compile(self):
        program = self.python(
            START,
            f"""
            @torch.compile(fullgraph=True)
            def step(x):
                y = x + 1
                kernels.elements[(2,)](y, 20, 16)
                return y - 1

            from torch._inductor.async_compile import AsyncCompile
            AsyncCompile.wait_pool_ready()
            with devlog.capture() as records:
                result = step(x)
            same(messages(records), sorted(f"x[{{i}}] = {{i + 1}}" for i in range(20)))
            same({{(r.file, r.line) for r in records}}, {{({str(KERNELS)!r}, {line_of(KERNELS, "# ELEMENTS")})}})
            assert torch.equal(result[:20], x[:20] * 2 + 1)
            """,
            TORCHINDUCTOR_COMPILE_THREADS=2,
        )
        self.assertNotIn("assuming every input is mutated", program.stderr)


if __name__ == "__main__":
    main()
