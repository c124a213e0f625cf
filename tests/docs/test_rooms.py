"""Includes run one way through the rooms, in the order that host/rooms.txt gives, and the core includes no CUDA."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PART_OF = dict(re.findall(r"^(\w+) +(\w+)", (ROOT / "host/rooms.txt").read_text(), re.MULTILINE))
ORDER = list(PART_OF)
PARTS_WITH_CUDA = ("runtime", "preload", "python")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
CUDA_HEADER = re.compile(r"(cuda|cupti|nvrtc|nvml|driver_types|vector_types)\w*\.h|.*\.cuh")


def room_of(path):
    return path.parts[1] if path.parts[0] == "host" and len(path.parts) > 2 else None


def resolve(source, name):
    """Returns the project's file that the compiler would find for an include, or None for a system header."""
    for folder in (source.parent, "host", "."):
        path = Path(os.path.normpath(Path(folder, name)))
        if (ROOT / path).is_file():
            return path
    return None


def objection(source, name):
    """Says why a source file, given by its path from the root, must not include this name. Returns None if it may."""
    room, header = room_of(source), resolve(source, name)
    may_use_cuda = room is None or PART_OF[room] in PARTS_WITH_CUDA
    if not may_use_cuda and CUDA_HEADER.fullmatch(name):
        return f"{room}/ must build without CUDA"
    if header is None or header.parts[0] == "devlog":
        return None
    other = room_of(header)
    if room is None or other is None:
        return "the header isn't installed" if room is None else "the header is in no room"
    if ORDER.index(other) > ORDER.index(room):
        return f"{other}/ comes after {room}/ in host/rooms.txt"
    if not may_use_cuda and PART_OF[other] in PARTS_WITH_CUDA:
        return f"{room}/ must build without CUDA"
    return None


def sources_in(folder):
    paths = sorted((ROOT / folder).rglob("*"))
    return [path.relative_to(ROOT) for path in paths if path.suffix in (".c", ".h", ".cpp", ".cu", ".cuh")]


class Rooms(unittest.TestCase):
    maxDiff = None

    def test_every_source_file_is_in_a_listed_room(self):
        self.assertEqual([str(path) for path in sources_in("host") if room_of(path) not in PART_OF], [])

    def test_includes_run_one_way(self):
        sources = sources_in("devlog") + sources_in("host")
        includes = [(path, name) for path in sources for name in INCLUDE.findall((ROOT / path).read_text())]
        self.assertGreater(len(includes), len(sources))
        self.assertEqual([f"{path}: {name}: {why}" for path, name in includes if (why := objection(path, name))], [])

    def test_each_kind_of_wrong_include_is_caught(self):
        for source, name, words in (
            ("host/base/new.c", "ring/ring.h", "comes after"),
            ("host/base/new.c", "../ring/ring.h", "comes after"),
            ("host/base/new.c", "host/ring/ring.h", "comes after"),
            ("host/report/new.c", "cuda.h", "without CUDA"),
            ("host/cli/new.c", "cuda/driver.h", "without CUDA"),
            ("host/cli/new.c", "tests/unit/support/sample.h", "in no room"),
            ("devlog/new.h", "base/buffer.h", "isn't installed"),
        ):
            with self.subTest(source=source, name=name):
                self.assertIn(words, objection(Path(source), name) or "")


if __name__ == "__main__":
    unittest.main()
