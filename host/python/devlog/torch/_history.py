"""Remembers where each operator came from, at a few bytes an operator, until the GPU says which one matters."""

import os
import sys
import threading
from array import array
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch

LIBRARY_FOLDERS = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)


class Place(NamedTuple):
    """The innermost line outside PyTorch, and the modules that were running, outermost first."""

    code: CodeType | None
    line: int
    modules: tuple[torch.nn.Module, ...]


class Operation(NamedTuple):
    operator: Any
    place: Place
    node: str | None  # In the backward pass, autograd's node. The place is then that of the forward operator, if known.
    shapes: tuple[torch.Size, ...]


class Running(threading.local):
    modules: tuple[torch.nn.Module, ...] = ()


class History:
    """Numbers operators from `first` on. The backward pass's threads share it with the thread that made it."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.lock = threading.Lock()
        self.ids: dict[Operation, int] = {}
        self.sequence = array("I")
        self.running = Running()
        self.forward_places: dict[int, Place] = {}
        self.places: dict[Place, Place] = {}

    def watch_modules(self) -> list[Callable[[], None]]:
        """Returns the functions that end the watch."""

        def enter(module: torch.nn.Module, _: object) -> None:
            self.running.modules += (module,)

        def leave(*_: object) -> None:
            self.running.modules = self.running.modules[:-1]

        hooks = torch.nn.modules.module
        return [
            hooks.register_module_forward_pre_hook(enter).remove,
            hooks.register_module_forward_hook(leave, always_call=True).remove,
        ]

    def here(self) -> Place:
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and frame.f_code.co_filename.startswith(LIBRARY_FOLDERS):
            frame = frame.f_back
        place = Place(frame and frame.f_code, frame.f_lineno if frame else 0, self.running.modules)
        return self.places.setdefault(place, place)

    def locate(self) -> tuple[Place, str | None]:
        """Returns the place and the autograd node of the operator that is running on this thread."""
        node = torch._C._current_autograd_node()
        place = None if node is None else self.forward_places.get(node._sequence_nr())
        if node is None:
            place = self.here()
            # Autograd has just numbered this operator's node, if it has one. Otherwise an earlier operator keeps the number.
            self.forward_places.setdefault(torch.autograd._get_sequence_nr() - 1, place)
        return place or Place(None, 0, ()), node and node.name()

    def reserve(self) -> int:
        with self.lock:
            self.sequence.append(0)
            return self.first + len(self.sequence) - 1

    def fill(self, number: int, operation: Operation) -> None:
        with self.lock:
            self.sequence[number - self.first] = self.ids.setdefault(operation, len(self.ids) + 1)

    def recall(self, number: int) -> tuple[Operation, int]:
        """Returns an operation, and how many times its line had run that operator by then, counting this one."""
        operations = dict(zip(self.ids.values(), self.ids, strict=True))
        so_far = self.sequence[: number - self.first + 1]
        found = operations[so_far[-1]]
        alike = {id for id, other in operations.items() if other[:3] == found[:3]}
        return found, sum(id in alike for id in so_far)


def name_of(modules: tuple[torch.nn.Module, ...]) -> str | None:
    """Names the innermost module by its path from the outermost one that holds it, such as "Net.layers.2 (Block)"."""
    for outer in modules[:-1]:
        for path, module in outer.named_modules():
            if module is modules[-1] and path:
                return f"{type(outer).__name__}.{path} ({type(module).__name__})"
    return type(modules[-1]).__name__ if modules else None
