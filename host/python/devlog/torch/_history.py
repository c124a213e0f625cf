"""Remembers where each operator came from, at a few bytes an operator, until the GPU says which one matters."""

import os
import sys
import threading
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FrameType

import torch

LIBRARY_FOLDERS = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)


@dataclass(frozen=True, eq=False)
class Place:
    """The innermost line outside PyTorch, and the modules that were running, outermost first."""

    code: CodeType | None = None
    line: int = 0
    modules: tuple[torch.nn.Module, ...] = ()


NOWHERE = Place()

# The operator's name, its place, autograd's node if this is the backward pass, and the shapes of its outputs. In the
# backward pass the place is that of the forward operator.
Operation = tuple[str, Place, str | None, tuple[torch.Size, ...]]


class Running(threading.local):
    modules: tuple[torch.nn.Module, ...] = ()
    ids: tuple[int, ...] = ()


class History:
    """Numbers operators from `first` on. The backward pass's threads share it with the thread that made it."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.lock = threading.Lock()
        self.ids: dict[Operation, int] = {}
        self.sequence = array("I")
        self.running = Running()
        self.thread = threading.get_ident()  # Each thread numbers nodes by itself.
        self.first_node = torch.autograd._get_sequence_nr()
        self.forward_places: dict[int, Place] = {}
        self.places: dict[tuple[int, int, tuple[int, ...]], Place] = {}

    def watch_modules(self) -> list[Callable[[], None]]:
        """Returns the functions that end the watch."""

        def enter(module: torch.nn.Module, _: object) -> None:
            self.running.modules += (module,)
            self.running.ids += (id(module),)

        def leave(*_: object) -> None:
            self.running.modules = self.running.modules[:-1]
            self.running.ids = self.running.ids[:-1]

        hooks = torch.nn.modules.module
        return [
            hooks.register_module_forward_pre_hook(enter).remove,
            hooks.register_module_forward_hook(leave, always_call=True).remove,
        ]

    def here(self) -> Place:
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and frame.f_code.co_filename.startswith(LIBRARY_FOLDERS):
            frame = frame.f_back
        if frame is None:
            return NOWHERE
        # Hashing a code object and finding a line are both slow. The place keeps alive what its key has the ids of.
        key = id(frame.f_code), frame.f_lasti, self.running.ids
        place = self.places.get(key)
        return place or self.places.setdefault(key, Place(frame.f_code, frame.f_lineno, self.running.modules))

    def note_forward(self, place: Place) -> None:
        """Ties a place to the node that autograd has just numbered. If the operator has none, the number is taken."""
        number = torch.autograd._get_sequence_nr() - 1
        if number >= self.first_node and threading.get_ident() == self.thread:
            self.forward_places.setdefault(number, place)

    def locate(self) -> tuple[Place, str | None]:
        """Returns the place and the autograd node of the operator that is running on this thread."""
        node = torch._C._current_autograd_node()
        if node is not None:
            return self.forward_places.get(node._sequence_nr(), NOWHERE), node.name()
        place = self.here()
        self.note_forward(place)
        return place, None

    def reserve(self) -> int:
        with self.lock:
            self.sequence.append(0)
            return self.first + len(self.sequence) - 1

    def fill(self, number: int, operation: Operation) -> None:
        with self.lock:
            self.sequence[number - self.first] = self.ids.setdefault(operation, len(self.ids) + 1)

    def recall(self, number: int) -> Operation:
        return list(self.ids)[self.sequence[number - self.first] - 1]

    def count_runs(self, number: int) -> tuple[int, tuple[tuple[str, int, int], ...]]:
        """Says how often an operator's place had run it by then, counting this time.

        It also gives the file, line and count of the nearest places before that one which had run less often, but more
        than once. Those are usually in the loops around it, and so tell the batch or the step.
        """
        calls = [None, *(operation[:3] for operation in self.ids)]
        # A Counter keeps its keys in the order in which they first ran.
        counts = Counter(calls[key] for key in self.sequence[: number - self.first + 1])
        own = self.recall(number)[:3]
        earlier, most = [], counts[own]
        for call in reversed(list(counts)[: list(counts).index(own)]):
            if call is not None and call[1].code is not None and call[2] is None and 1 < counts[call] < most:
                most = counts[call]
                earlier.append((call[1].code.co_filename, call[1].line, most))
        return counts[own], tuple(earlier[:3])


def name_of(modules: tuple[torch.nn.Module, ...]) -> str | None:
    """Names the innermost module by its path from the outermost one that holds it, such as "Net.layers.2 (Block)"."""
    for outer in modules[:-1]:
        for path, module in outer.named_modules():
            if module is modules[-1] and path:
                return f"{type(outer).__name__}.{path} ({type(module).__name__})"
    return type(modules[-1]).__name__ if modules else None
