"""What statements become for sm_90, from the PTX, the cubin and the words of ptxas."""

import re
import struct

from compilers import HOPPER, CompilerTest, usage_by_kernel

SERIALISED = re.compile(r"C75\d\d|serialized|Performance Loss")
INLINE = "-DDEVLOG_INLINE_WRITER"
CALL_ABS, CALL_REL, YIELD, NANOSLEEP = 0x143, 0x144, 0x146, 0x15D


def code_by_kernel(cubin):
    """The .text sections of an ELF64 file."""
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    step, count, names_index = struct.unpack_from("<3H", cubin, 0x3A)
    sections = [struct.unpack_from("<I20xQQ", cubin, table + i * step) for i in range(count)]
    names = cubin[sections[names_index][1] :]
    found = {names[name : names.index(0, name)].decode(): cubin[at : at + size] for name, at, size in sections}
    return {name.removeprefix(".text."): code for name, code in found.items() if name.startswith(".text.")}


def opcodes(code):
    """An sm_90 instruction is 16 bytes, with its opcode in the low 9 bits."""
    return [word & 0x1FF for (word,) in struct.iter_unpack("<H14x", code)]


def calls_in(code):
    return sum(opcode in (CALL_ABS, CALL_REL) for opcode in opcodes(code))


class Inline(CompilerTest):
    def build(self, source, *flags):
        log = self.nvcc(source, "-cubin", "-O3", "-Xptxas=-v", *flags)
        return log, usage_by_kernel(log), code_by_kernel(self.output.read_bytes())

    def check_inline(self, source, kernels, *flags):
        log, usage, code = self.build(source, *flags)
        self.assertEqual(len(usage), kernels)
        self.assertEqual(usage.keys(), code.keys())
        for kernel in usage:
            with self.subTest(kernel):
                self.assertEqual(usage[kernel].stack_bytes, 0)
                self.assertEqual(calls_in(code[kernel]), 0)
        return log, usage

    def test_three_arguments_take_at_most_32_registers(self):
        _, usage = self.check_inline("three_arguments.cu", 2, "-arch=sm_90", INLINE)
        self.assertLessEqual(max(each.registers for each in usage.values()), 32)

    def check_no_stack(self, source, *flags):
        """The called functions count too."""
        log, usage, code = self.build(source, "-arch=sm_90", *flags)
        self.assertEqual(set(re.findall(r"(\d+) bytes stack frame", log)), {"0"})
        return usage, code

    def test_with_a_called_writer_three_arguments_take_at_most_32_registers_too(self):
        usage, _ = self.check_no_stack("three_arguments.cu")
        self.assertLessEqual(max(each.registers for each in usage.values()), 32)

    def test_no_macro_or_type_gives_a_called_writer_a_stack_frame(self):
        self.check_no_stack("macros.cu")
        self.check_no_stack("types.cu", "-DWITH_HALVES")

    def test_relocatable_code_has_the_writer_inline(self):
        self.check_inline("three_arguments.cu", 2, "-arch=sm_90", "-rdc=true")

    def test_a_statement_leaves_a_small_loop_unrolled_and_its_array_in_registers(self):
        usage, _ = self.check_no_stack("small_loop.cu")
        self.assertEqual(usage.keys(), {"logs", "expects"})

    def test_statements_share_one_writer_and_one_read_of_the_level(self):
        self.nvcc("small_loop.cu", "-ptx", "-O3", "-arch=sm_90")
        ptx = self.output.read_text()
        kernel = ptx.split(".entry logs(")[1].split(".entry ")[0]
        called = re.findall(r"call\.uni\s+(?:\(\w+\),\s+)?\w*?(off_until|log_action)", kernel)
        self.assertEqual(called, ["off_until"] + ["log_action"] * 8)
        self.assertNotIn("atom.", kernel)

    def test_no_macro_adds_a_call_or_a_stack_frame(self):
        self.check_inline("macros.cu", 10, HOPPER)

    def test_an_array_stays_in_registers_and_its_writer_yields_only_when_it_sleeps(self):
        log, usage, code = self.build("composites.cu", HOPPER)
        self.assertEqual(len(usage), 7, log)
        for kernel in usage:
            with self.subTest(kernel):
                self.assertEqual((usage[kernel].stack_bytes, calls_in(code[kernel])), (0, 0))
                # The loop over a sequence's continuations holds a wait for room, and ptxas may make all of it yield.
                if not re.search("tile|sequences|span", kernel):
                    self.check_yields(code[kernel])

    def test_no_macro_refers_to_a_system_call(self):
        """The first launch of a module that does waits for every running kernel."""
        self.nvcc("macros.cu", "-ptx", "-arch=sm_90")
        self.assertNotRegex(self.output.read_text(), r"\.extern\s+\.func")

    def check_yields(self, code):
        steps = opcodes(code)
        self.assertIn(NANOSLEEP, steps)
        for at in (at for at, opcode in enumerate(steps) if opcode == YIELD):
            self.assertIn(NANOSLEEP, steps[at : at + 6])

    def test_a_writer_yields_to_the_other_lanes_only_when_it_sleeps(self):
        """After a YIELD, lanes that skipped a statement run ahead of it, and their fault can kill its writer."""
        for target in ("-arch=sm_90", HOPPER):
            for kernel, code in self.build("last_words.cu", target)[2].items():
                with self.subTest(kernel, target=target):
                    self.check_yields(code)

    def test_no_type_adds_a_call_or_a_stack_frame(self):
        self.check_inline("types.cu", 1, "-arch=sm_90", INLINE, "-DWITH_HALVES")

    def test_no_macro_serialises_wgmma_and_a_producer_fits_24_registers(self):
        log, _ = self.check_inline("wgmma.cu", 9, HOPPER)
        self.assertNotRegex(log, SERIALISED)
        self.assertNotIn("setmaxnreg", log)

    def test_these_checks_catch_printf(self):
        log, usage, code = self.build("wgmma.cu", HOPPER, "-DWITH_PRINTF")
        (kernel,) = usage
        self.assertRegex(log, SERIALISED)
        self.assertGreater(usage[kernel].stack_bytes, 0)
        self.assertGreater(calls_in(code[kernel]), 0)

    def test_compiled_out_is_the_same_machine_code(self):
        for switch, same in (
            ("-DDEVLOG_DISABLE", {"low_levels", "every_macro"}),
            ("-DDEVLOG_MIN_LEVEL=DEVLOG_LEVEL_WARN", {"low_levels"}),
            ("-DDEVLOG_MIN_LEVEL=DEVLOG_LEVEL_INFO", set()),
        ):
            with self.subTest(switch):
                _, _, code = self.build("compiled_out.cu", "-arch=sm_90", switch)
                plain = code.pop("plain")
                self.assertEqual({kernel for kernel in code if code[kernel] == plain}, same)


class Ordering(CompilerTest):
    def kernels(self, architecture):
        self.nvcc("ordering.cu", "-ptx", f"-arch={architecture}", INLINE)
        return dict(kernel.split("(", 1) for kernel in self.output.read_text().split(".entry ")[1:])

    def test_a_statement_has_the_instructions_of_the_protocol(self):
        ptx = self.kernels("sm_90")["statement"]
        self.assertEqual(ptx.count("atom.relaxed.gpu.global.add.u64"), 2, "ORDER(ticket), alone and in a group")
        self.assertIn("ld.relaxed.sys.global.u64", ptx, "ORDER(reuse)")
        self.assertIn("bar.warp.sync", ptx, "no lane returns before its entry is whole")
        # The only fence is ORDER(publish), between a site's text and its place in the cache.
        self.assertEqual(ptx.count("fence.acq_rel.sys;"), 1)
        self.assertRegex(ptx, r"fence\.acq_rel\.sys;(?:(?!st\.)[\s\S])*atom\.acquire\.gpu\.global\.cas\.b64")
        self.assertEqual(set(re.findall(r"\bst\.(\w+\.\w+)", ptx)), {"relaxed.sys", "relaxed.gpu"})

    def test_an_assertion_fences_its_last_words_and_stops_the_kernel(self):
        for architecture, stop in (("sm_90", "trap;"), ("sm_90a", "brkpt;")):
            with self.subTest(architecture):
                kernels = self.kernels(architecture)
                self.assertEqual(kernels["assertion"].count("fence.acq_rel.sys;"), 2)
                self.assertIn(stop, kernels["assertion"])
                self.assertNotIn("__assertfail", kernels["assertion"])
                self.assertEqual(kernels["expectation"].count("fence.acq_rel.sys;"), 1)
                self.assertNotIn(stop, kernels["expectation"])

    def test_nothing_is_loaded_through_an_unbound_module(self):
        """A load that may be hoisted out of a loop has to carry its own test of the pointer."""
        loads = re.findall(r"(\S*)\s*ld\.global\.nc\.(?:v4\.)?u32", self.kernels("sm_90")["statement"])
        self.assertEqual(set(loads), {"@bound"})
