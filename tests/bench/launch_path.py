"""What the light journal adds to a launch, stack and arguments included, on a driver that does nothing.

It needs no GPU. As a program, it takes the path of the library that launch_path.c makes, and prints the figures.
"""

import ctypes
import resource
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from programs import Programs
from rows import Row

# Each has the kind of parameters, the native frames, the Python frames, and the target in nanoseconds.
CASES = {
    "native": (0, 10, 0, "<= 250"),
    "python": (0, 30, 16, "<= 500"),
    "python_large": (1, 30, 16, "<= 500"),
}


def origins(programs: Programs) -> Iterator[Row]:
    command = [sys.executable, __file__, str(programs.build / "lib/libbench_launch_path.so")]
    alone = programs.run(command, timeout_s=60).figures()
    light = programs.run(
        [programs.path("devlog"), "run", "--light", "--no-inspect", "--", *command], timeout_s=60
    ).figures()
    for name, (*_, target) in CASES.items():
        yield Row(f"a launch, {name}", light[name], "ns", "alone", alone[name], "added", target)
    yield Row("with an allocation and a free", light["allocating"], "ns", "alone", alone["allocating"], "added")
    yield Row("after ten million of those", light["late_mib"], "MiB", "after one", light["early_mib"], "added", "< 1")


def from_depth(depth: int, call: Callable[[], float]) -> float:
    return from_depth(depth - 1, call) if depth > 1 else call()


def private_mib() -> float:
    """The ring is left out, since its size is fixed."""
    resident, shared = map(int, Path("/proc/self/statm").read_text().split()[1:3])
    return (resident - shared) * resource.getpagesize() / (1 << 20)


def main() -> None:
    time_launches = ctypes.CDLL(sys.argv[1]).time_launches
    time_launches.restype = ctypes.c_double
    for name, (shape, native, python, _) in CASES.items():
        call = partial(time_launches, shape, native, 200_000, False, python > 0)
        print("figure", name, min(from_depth(python, call) for _ in range(7)))
    time_launches(0, 10, 1_000_000, True, False)
    print("figure early_mib", private_mib())
    print("figure allocating", time_launches(0, 10, 9_000_000, True, False))
    print("figure late_mib", private_mib())


if __name__ == "__main__":
    main()
