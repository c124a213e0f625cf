"""Compares the stacks that devlog takes with those that the interpreter gives. test_python.py runs it."""

import asyncio
import ctypes
import os
import sys
import threading
import unittest

probe = ctypes.CDLL(os.environ["STACK_PROBE"])  # Its calls release the GIL.
for function in (probe.probe_stack, probe.probe_forward_stack, probe.probe_python_threads):
    function.restype = ctypes.c_char_p


def python_frames(text):
    frames = [line.rsplit("|", 3) for line in text.decode().splitlines()]
    return [(name, file, int(line)) for name, file, line, language in frames if language == "python"]


def own_frames(frame):
    frames = []
    while frame is not None:
        frames.append((frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return frames


def check():
    taken, expected = python_frames(probe.probe_stack()), own_frames(sys._getframe())
    taken = [(name.split(".")[-1], file, line) for name, file, line in taken]
    assert taken == expected[:112], (taken, expected)


class Known(unittest.TestCase):
    def test_each_line_is_its_own_stack_before_and_after_the_interpreter_specialises_it(self):
        for _ in range(200):
            check()
            check()

    def test_generators_coroutines_and_calls_from_c(self):
        def numbers():
            yield check()
            yield from (check() for _ in range(2))

        async def task():
            await asyncio.sleep(0)
            check()

        class Made:
            def __init__(self):
                check()

        list(numbers())
        asyncio.run(task())
        sorted([1, 2], key=lambda _: check() or 0)
        Made()

    def test_threads_each_get_their_own(self):
        passed = []

        def work(depth):
            if depth > 0:
                return work(depth - 1)
            for _ in range(200):
                check()
            return passed.append(depth)

        threads = [threading.Thread(target=work, args=(depth,)) for depth in (0, 1, 2, 300)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(len(passed), 4)

    def test_a_forked_child(self):
        child = os.fork()
        if child == 0:
            try:
                check()
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_generated_code_that_takes_the_address_of_freed_code(self):
        for i in range(100):
            exec(compile("\n" * (i % 3) + "check()", f"<generated>.{i}", "exec"))

    def test_names_beyond_ascii(self):
        for file in ("modèle.py", "模型.py", "🙂.py"):
            exec(compile("def étape(): check()\nétape()", file, "exec"), {"check": check})

    def test_a_modules_forward_has_its_class(self):
        class Block:
            def forward(self):
                return python_frames(probe.probe_stack())[0][0]

        self.assertRegex(Block().forward(), r"\bBlock\.forward$")

    def test_a_traceback_shows_a_thread_that_is_blocked(self):
        check()
        began, release = threading.Event(), threading.Lock()

        def blocked():
            began.set()
            release.acquire()

        with release:
            threading.Thread(target=blocked).start()
            began.wait()
            self.assertRegex(probe.probe_python_threads().decode(), r'in_python.py", line \d+, in \S*blocked\n')


class Unknown(unittest.TestCase):
    def test_only_native_frames(self):
        text = probe.probe_stack()
        self.assertIn(b"|native", text)
        self.assertEqual(python_frames(text), [])
        self.assertEqual(probe.probe_python_threads(), b"")


class Autograd(unittest.TestCase):
    """A call of the probe stands for a kernel's launch, and a node's hook runs while the node is the current one."""

    def test_a_backward_launch_has_its_forward_line_unless_the_operator_launched_nothing(self):
        import torch

        seen = {}

        def operator(name, result):
            probe.probe_forward_stack()
            result.grad_fn.register_hook(lambda *_: seen.update({name: python_frames(probe.probe_forward_stack())}))
            return result

        for _ in range(3):
            line = sys._getframe().f_lineno
            x = operator("exp", torch.ones(4, requires_grad=True).exp())
            self.assertEqual(probe.probe_forward_stack(), b"")
            x = operator("sin", x.sin())
            x = operator("slice", x[:2])
            x.sum().backward()
            self.assertEqual([seen["exp"][1][2], seen["sin"][1][2], seen["slice"]], [line + 1, line + 3, []])


if __name__ == "__main__":
    unittest.main()
