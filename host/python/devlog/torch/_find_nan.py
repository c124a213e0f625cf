"""Finds the first operator that made a NaN from inputs without one."""

import functools
import linecache
import math
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from devlog._errors import Error, KernelFailure, printable
from devlog.torch._gpu import INFINITIES, Checker, Found, Operand, Operands, checker_for, layout_of
from devlog.torch._history import NOWHERE, History, name_of

# These give memory that nothing has written yet, or that is still on its way.
UNWRITTEN = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
UNWRITTEN |= {"resize_", "resize_as_", "set_", "_unsafe_view", "_resize_output_"}
UNWRITTEN_NAMESPACES = {"c10d", "_c10d_functional", "c10d_functional"}
# These write their first argument without reading it.
OVERWRITING = {"copy_", "fill_", "zero_", "normal_", "uniform_", "bernoulli_", "exponential_", "_foreach_copy_"}
# The outputs after the first are padded, or are scratch space for the backward pass.
FIRST_OUTPUT_ONLY = ("_scaled_dot_product", "_efficient_attention", "_flash_attention", "_cudnn_rnn", "_ctc_loss")
EXPAND = torch.ops.aten.expand.default
WITHOUT_NAN = {int, bool, str, type(None)}

only_one = threading.Lock()
next_number = 1


@dataclass(frozen=True)
class NanOrigin:
    """The operator that made a NaN. In the backward pass, its place is that of the forward operator."""

    operator: str
    file: str | None
    line: int | None
    function: str | None
    module: str | None
    backward: str | None  # Autograd's node, or None in the forward pass.
    occurrence: int  # How many times this line had run this operator in this module, counting this one.
    output: int
    shape: tuple[int, ...]
    index: tuple[int, ...]
    earlier: tuple[tuple[str, int, int], ...]  # Files and lines before it that ran less often, and how often they had.

    def __str__(self) -> str:
        place = f" at {self.file}:{self.line} in {self.function}" if self.file else ""
        if self.backward:
            place = f" in the backward pass, in {self.backward}" + (f", for the operator{place}" if place else "")
        lines = [f"{self.operator} made a NaN from inputs without one{place}"]
        if self.file and self.line and (source := linecache.getline(self.file, self.line).strip()):
            lines.append(f"  {self.line} | {source}")
        if self.module:
            lines.append(f"  in module {self.module}")
        output = f"output {self.output}" if self.output else "its output"
        lines.append(f"  first at index {list(self.index)} of {output}, whose shape is {list(self.shape)}")
        lines.append(f"  on call {self.occurrence} of this operator from there")
        for file, line, count in self.earlier:
            source = linecache.getline(file, line).strip()
            lines.append(f"  after run {count} of {os.path.basename(file)}:{line}{source and ': '}{source}")
        return "\n".join(map(printable, lines))


class Plan(NamedTuple):
    """How an operator is checked, worked out once from its schema. The tuples hold names of its arguments."""

    title: str
    names: tuple[str, ...]
    written: tuple[str, ...]
    unread: tuple[str, ...]
    overwrites_inputs: bool
    most_outputs: int | None


@functools.cache
def plan_for(operator: Any) -> Plan | None:
    """Returns None for an operator that computes nothing."""
    schema = getattr(operator, "_schema", None)
    if schema is None or operator.is_view or torch.Tag.inplace_view in operator.tags:
        return None
    namespace, _, name = schema.name.partition("::")
    if name in UNWRITTEN or namespace in UNWRITTEN_NAMESPACES:
        return None
    names = tuple(each.name for each in schema.arguments)
    writes = [each for each in schema.arguments if each.alias_info is not None and each.alias_info.is_write]
    written = tuple(each.name for each in writes)
    ignores_first = name in OVERWRITING or name.endswith("_like") or name.startswith("new_")
    unread = (*names[: 1 if ignores_first else 0], *(each.name for each in writes if each.kwarg_only))
    most_outputs = 1 if name.startswith(FIRST_OUTPUT_ONLY) and "backward" not in name else None
    return Plan(str(operator), names, written, unread, not set(written) <= set(unread), most_outputs)


@functools.cache
def is_wrapper(kind: Any) -> bool:
    """Whether this type of tensor runs its operators itself, as DTensor does. It may have no memory of its own."""
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def gather(values: Iterable[Any], operands: list[Operand]) -> bool:
    """Adds the tensors that can hold a NaN. Returns False if a value is a NaN, or a tensor that can't be read."""
    readable = True
    for value in values:
        kind: Any = type(value)
        if kind in WITHOUT_NAN:
            continue
        if kind is list or kind is tuple:
            readable &= gather(value, operands)
        elif kind is float or kind is complex:
            readable &= value == value
        elif kind is torch.Tensor or isinstance(value, torch.Tensor):
            if (kind is not torch.Tensor and is_wrapper(kind)) or value.layout is not torch.strided or value.is_nested:
                readable = False
            # An empty tensor has no address, and nor has one on the meta device, or autograd's stand-in for zeros.
            elif (dtype := value.dtype) in INFINITIES and (address := value.data_ptr()):
                if layout := layout_of(value.shape, value.stride(), dtype, value.get_device()):
                    operands.append((value, address, layout))
                else:
                    gather([value.contiguous()], operands)
            elif dtype.is_complex and value.data_ptr():
                gather([torch.view_as_real(value.conj() if value.is_conj() else value)], operands)
    return readable


def any_nan(operands: Operands) -> bool:
    return any(bool(tensor.isnan().any()) for tensor, _, _ in operands)


class Finder(TorchDispatchMode):  # type: ignore[misc]
    """Queues a check behind each operator on a GPU. An operator on the CPU is checked at once."""

    supports_higher_order_operators = True

    def __init__(self, history: History) -> None:
        super().__init__()
        self.history = history
        self.checkers: dict[int, Checker] = {}
        self.on_cpu = Found(0, 0, 0)

    def __torch_dispatch__(self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if types and any(map(is_wrapper, types)):
            return NotImplemented  # The wrapper's operators on its own tensors come back here.
        kwargs = kwargs or {}
        plan = plan_for(operator)
        if plan is None:
            # Of the views, only a broadcast computes anything in the backward pass.
            self.history.note_forward(self.history.here() if operator is EXPAND else NOWHERE)
            return operator(*args, **kwargs)
        place, node = self.history.locate()

        inputs: list[Operand] = []
        named = dict(zip(plan.names, args, strict=False), **kwargs) if plan.written or plan.unread else None
        read = (*args, *kwargs.values()) if named is None else [named[key] for key in named if key not in plan.unread]
        if not gather(read, inputs):
            return operator(*args, **kwargs)
        number = self.history.reserve()

        may_be_guilty = True
        if plan.overwrites_inputs and inputs:
            may_be_guilty = self.check(number, [], inputs)
            inputs = []
        result = operator(*args, **kwargs)

        outputs: list[Operand] = []
        gather(result[: plan.most_outputs] if type(result) is tuple else (result,), outputs)
        if named is not None:
            returned = {id(tensor) for tensor, _, _ in outputs}
            gather([named.get(key) for key in plan.written if id(named.get(key)) not in returned], outputs)
        if outputs and may_be_guilty:
            self.history.fill(number, (plan.title, place, node, tuple([layout.shape for _, _, layout in outputs])))
            self.check(number, outputs, inputs)
        return result

    def check(self, number: int, outputs: Operands, inputs: Operands) -> bool:
        """Checks the outputs, or with none only the inputs. Returns False if the operator can't be found guilty."""
        first, _, layout = (outputs or inputs)[0]
        device = layout.device
        if strangers := [operand for operand in (*outputs, *inputs) if operand[2].device != device]:
            # A scalar on the CPU may be an input of a GPU's operator. Any other such operator is a copy.
            if not all(tensor.is_cpu and tensor.dim() == 0 for tensor, _, _ in strangers) or any_nan(strangers):
                return False
            inputs = [operand for operand in inputs if operand[2].device == device]
            if any(operand[2].device != device for operand in outputs):
                return False
        if not first.is_cuda:
            return bool(first.is_cpu) and self.check_on_cpu(number, outputs, inputs)
        checker = self.checkers.get(device) or self.checkers.setdefault(device, checker_for(device))
        return checker.check(number, outputs, inputs)

    def check_on_cpu(self, number: int, outputs: Operands, inputs: Operands) -> bool:
        if not outputs:
            return not any_nan(inputs)
        if self.on_cpu.maker or not any_nan(outputs):
            return True
        if any_nan(inputs):
            self.on_cpu = self.on_cpu._replace(carrier=self.on_cpu.carrier or number)
        else:
            element = torch.cat([tensor.isnan().flatten() for tensor, _, _ in outputs]).byte().argmax()
            self.on_cpu = self.on_cpu._replace(maker=number, element=int(element))
        return True


def origin_of(history: History, found: Found) -> NanOrigin:
    (operator, place, node, shapes) = history.recall(found.maker)
    occurrence, earlier = history.count_runs(found.maker)
    output, element = 0, found.element
    while element >= math.prod(shapes[output]):
        element -= math.prod(shapes[output])
        output += 1
    shape = tuple(shapes[output])
    index = tuple(element // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))
    file, line, function = (place.code.co_filename, place.line, place.code.co_name) if place.code else (None,) * 3
    return NanOrigin(
        operator, file, line, function, name_of(place.modules), node, occurrence, output, shape, index, earlier
    )


def conclude(finder: Finder) -> None:
    """Waits for the GPUs, and raises or warns of what they found."""
    __tracebackhide__ = True
    findings = [finder.on_cpu, *(checker.take() for checker in finder.checkers.values())]
    if makers := [found for found in findings if found.maker >= finder.history.first]:
        origin = origin_of(finder.history, min(makers))
        raise KernelFailure(str(origin), nan=origin)
    if carriers := [found.carrier for found in findings if found.carrier >= finder.history.first]:
        (operator, place, _, _) = finder.history.recall(min(carriers))
        where = f" at {place.code.co_filename}:{place.line}" if place.code else ""
        message = f"no operator made a NaN, but {operator}{where} was given one; it was a constant, was there before "
        warnings.warn(message + "the block, or came from code that find_nan can't see", RuntimeWarning, stacklevel=4)


@contextmanager
def find_nan() -> Iterator[None]:
    """Raises KernelFailure as it is left, if an operator inside made a NaN from inputs without one.

    Nothing waits for a GPU until then. An infinity is no failure. If the block raises or exits after a
    NaN was made, KernelFailure is raised in its place, with that exception as its context.
    """
    global next_number
    if not only_one.acquire(blocking=False):
        raise Error("find_nan is already running, and only one can at a time")
    finder = Finder(History(next_number))
    try:
        # Loading the kernel may wait for the GPU, so it is done ahead of the block if CUDA is in use.
        if torch.cuda.is_initialized():
            checker_for(torch.cuda.current_device())
        try:
            with ExitStack() as stack:
                for end_watch in finder.history.watch_modules():
                    stack.callback(end_watch)
                stack.enter_context(finder)
                yield
        except BaseException as error:
            try:
                conclude(finder)
            except KernelFailure:
                if isinstance(error, Exception | SystemExit):
                    raise
            except RuntimeError:
                pass  # The GPU has faulted, which the block's own exception says.
            raise
        conclude(finder)
    finally:
        next_number += len(finder.history.sequence)
        only_one.release()
