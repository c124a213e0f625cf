"""Makes dumps.tar.xz, on a machine with an sm_90 GPU and nvcc: python3 make_dumps.py dumps.tar.xz

It holds a core dump and the program's output for each case of faults.cu, and the faults.cu that they were made from.
"""

import os
import shutil
import struct
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path("/tmp/devlog-dumps")  # This path ends up in the line tables.
FLAGS = "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory"
FAULTS = [
    *("load", "store", "atomic", "wide", "copy_async", "null", "host", "structure", "plane", "streams", "graph"),
    *("guarded", "early_exit", "divergent", "loop", "several", "store_loop", "store_and_spin", "inlined", "called"),
    *("window", "misaligned", "shared", "local", "recursion", "trap", "assertion", "called_assertion"),
    "gives_up",
]
HANGS = ["barrier", "one_lane", "oversized"]
BUILDS = {
    "": (["-lineinfo"], FAULTS + HANGS),
    "bare_": ([], ["load", "assertion", "barrier"]),
    "linked_": (["-lineinfo", "-rdc=true"], ["called", "called_assertion"]),
}
RELOCATED_IMAGE = 0x80000007


def blank_other_modules(dump):
    """The driver's own kernels are not ours to publish."""
    (table,) = struct.unpack_from("<Q", dump, 40)
    for header in range(table, len(dump), 64):
        _, kind, _, _, offset, size = struct.unpack_from("<IIQQQQ", dump, header)
        if kind == RELOCATED_IMAGE and b"called_assertion" not in dump[offset : offset + size]:
            dump[offset : offset + size] = bytes(size)
    return dump


def build(prefix):
    command = ["nvcc", "-std=c++17", "-arch=sm_90", "-w", *BUILDS[prefix][0], "faults.cu", "-o", f"{prefix}faults"]
    subprocess.run(command, cwd=FOLDER, check=True)


def make(prefix, case):
    core, output, pipe = (FOLDER / f"{prefix}{case}.{ending}" for ending in ("core", "txt", "pipe"))
    environment = os.environ | {
        "CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1",
        "CUDA_ENABLE_USER_TRIGGERED_COREDUMP": "1",
        "CUDA_COREDUMP_GENERATION_FLAGS": FLAGS,
        "CUDA_COREDUMP_FILE": str(core),
        "CUDA_COREDUMP_PIPE": str(pipe),
    }
    with (
        output.open("w") as to,
        subprocess.Popen([FOLDER / f"{prefix}faults", case], env=environment, stdout=to) as run,
    ):
        if case in HANGS:
            while "launched" not in output.read_text() and run.poll() is None:
                time.sleep(0.05)
            time.sleep(1)
            pipe.write_text("1")
    if not core.exists():
        print(f"{prefix}{case} left no dump", file=sys.stderr)
        return []
    core.write_bytes(blank_other_modules(bytearray(core.read_bytes())))
    return [core, output]


def main():
    FOLDER.mkdir()
    source = Path(shutil.copy(Path(__file__).with_name("faults.cu"), FOLDER))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(build, BUILDS))
        made = [pool.submit(make, prefix, case) for prefix, (_, cases) in BUILDS.items() for case in cases]
    with tarfile.open(sys.argv[1], "w:xz", preset=7) as archive:
        for path in [source, *(path for files in made for path in files.result())]:
            archive.add(path, path.name)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
