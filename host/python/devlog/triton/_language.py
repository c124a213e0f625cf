"""The statements, as builtins of Triton's language. Each leaves a placeholder for _compiler.py to expand."""

import ast
import math
from collections.abc import Sequence
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.language.core import builtin

from devlog._session import LEVELS
from devlog.triton import _compiler, _inductor, _statement
from devlog.triton._statement import Statement

SCALARS = {
    "int1": _statement.BOOL,
    **dict.fromkeys(("int8", "int16", "int32"), _statement.I32),
    **dict.fromkeys(("uint8", "uint16", "uint32"), _statement.U32),
    "int64": _statement.I64,
    "uint64": _statement.U64,
    "fp16": _statement.F16,
    "bf16": _statement.BF16,
    "fp32": _statement.F32,
    "fp64": _statement.F64,
}


def plain(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def words_of(value: Any, name: str, semantic: Any) -> tuple[int, list[Any]]:
    """Returns an argument's scalar type, and its bits as tensors of 32-bit words."""
    if not isinstance(plain(value), tl.tensor | bool | int | float):
        raise TypeError(f"devlog: `{name}` can't be logged; log numbers, pointers or tensors of them")
    value = semantic.to_tensor(value)
    if value.dtype.is_fp8():
        value = semantic.cast(value, tl.float16)
    if value.dtype.is_ptr():
        scalar, value = _statement.POINTER, semantic.cast(value, tl.int64)
    else:
        scalar = SCALARS[value.dtype.name]
    if value.dtype.is_floating():
        value = semantic.bitcast(value, tl.dtype(f"uint{value.dtype.primitive_bitwidth}"))
    low = semantic.cast(value, tl.int32)
    if scalar < _statement.I64:
        return scalar, [low]
    shift = semantic.full(list(value.type.get_block_shapes()) if value.type.is_block() else [], 32, value.dtype)
    return scalar, [low, semantic.cast(semantic.lshr(value, shift), tl.int32)]


def written(nodes: Sequence[ast.expr], count: int) -> list[str]:
    """Returns the source text of a call's last `count` arguments."""
    if any(isinstance(node, ast.Starred) for node in nodes):
        return [f"arg{number + 1}" for number in range(count)]
    return [ast.unparse(node) for node in nodes[len(nodes) - count :]]


def emit(
    generator: Any,
    kind: str,
    level: str,
    fires: Any,
    format: Any,
    values: Sequence[Any],
    names: Sequence[str],
    condition: str = "",
) -> None:
    """Adds a statement that writes a record for each element at which `fires` is true."""
    semantic, format = generator.semantic, plain(format)
    if not isinstance(format, str):
        raise TypeError('devlog: a format must be a string that is known when the kernel is compiled, such as "x=%v"')
    _compiler.check_target(generator.builder.options)
    arguments = [words_of(value, name, semantic) for value, name in zip(values, names, strict=True)]
    scalars = [scalar for scalar, _ in arguments]
    words = [word for _, parts in arguments for word in parts]
    _statement.check_format(format, names, scalars)
    if len(words) > _statement.MAX_WORDS:
        raise ValueError(
            f"devlog: a statement takes {_statement.MAX_WORDS} values at most; one of 64 bits counts twice"
        )

    file, first_line = _inductor.origin_of(generator.jit_fn) or (generator.file_name, generator.begin_line + 1)
    line = first_line + generator.cur_node.lineno - 1
    function = generator.jit_fn.__name__
    statement = Statement(kind, LEVELS[level], file, line, function, condition, format, names, scalars)

    operands = [semantic.cast(fires, tl.int32), *words]
    if not any(operand.type.is_block() for operand in operands):
        # Only a tensor has a layout, which says which one thread writes the record.
        operands[0] = semantic.splat(operands[0], [1])
    # torch.compile takes a kernel with impure assembly to change all its arguments. _compiler.py makes it impure later.
    tl.inline_asm_elementwise(
        _compiler.placeholder(statement, len(words)),
        "=r" + ",r" * len(operands),
        operands,
        dtype=tl.int32,
        is_pure=True,
        pack=1,
        _semantic=semantic,
    )
    # Without this, the warps that write nothing would run ahead, and a fault of theirs would lose the record.
    semantic.debug_barrier()


def truth(value: Any, semantic: Any) -> Any:
    return semantic.cast(semantic.to_tensor(value), tl.int1)


def failing(condition: Any, mask: Any, semantic: Any) -> Any:
    fails = semantic.not_(truth(condition, semantic))
    return fails if plain(mask) is None else semantic.and_(fails, truth(mask, semantic))


def condition_in(call: ast.Call, keyword: str) -> str:
    return ast.unparse(call.args[0] if call.args else next(each.value for each in call.keywords if each.arg == keyword))


@builtin
def log(
    format: str, *values: Any, mask: Any = None, level: str = "info", _semantic: Any = None, _generator: Any = None
) -> None:
    """Logs one record for the program if the values are scalars, and otherwise one for each element of their broadcast.

    `mask` leaves out the elements at which it is false. `level` is "debug", "info", "warn" or "error".
    """
    if plain(level) not in ("debug", "info", "warn", "error"):
        raise ValueError(f"devlog: level is {plain(level)!r}; expected 'debug', 'info', 'warn' or 'error'")
    fires = truth(True if plain(mask) is None else mask, _semantic)
    emit(_generator, "log", plain(level), fires, format, values, written(_generator.cur_node.args, len(values)))


@builtin
def expect(
    condition: Any, format: str = "", *values: Any, mask: Any = None, _semantic: Any = None, _generator: Any = None
) -> Any:
    """Counts a failure for each element at which `condition` is false and `mask` is true. Returns the condition."""
    call = _generator.cur_node
    fails = failing(condition, mask, _semantic)
    names = written(call.args, len(values))
    emit(_generator, "expect", "error", fails, format, values, names, condition_in(call, "condition"))
    return truth(condition, _semantic)


def indices_of(shape: Sequence[int], semantic: Any) -> list[Any]:
    """Returns, for each axis, a tensor of the elements' indices along it."""
    return [
        semantic.reshape(semantic.arange(0, size), [size if other == axis else 1 for other in range(len(shape))], False)
        for axis, size in enumerate(shape)
    ]


def log_print(generator: Any, call: ast.Call, prefix: Any, *values: Any, hex: Any = False) -> None:
    """Stands in for tl.device_print, which prints each value by itself, with its element's index."""
    semantic = generator.semantic
    prefix = plain(prefix).replace("%", "%%").strip().removesuffix(":")
    always = truth(True, semantic)
    if not values:
        emit(generator, "log", "info", always, prefix, [], [])
    for number, (value, name) in enumerate(zip(values, written(call.args, len(values)), strict=True)):
        value = semantic.to_tensor(value)
        shape = [plain(size) for size in value.shape]
        conversion = "%v"
        if plain(hex) and not value.dtype.is_ptr():
            bits = value.dtype.primitive_bitwidth
            value = semantic.bitcast(value, tl.dtype(f"uint{bits}")) if bits > 1 else value
            conversion = f"0x%0{math.ceil(bits / 4)}x"
        place = f"idx ({', '.join(['%d'] * len(shape))}) " if shape else ""
        operand = f"(operand {number}) " if len(values) > 1 else ""
        format = f"{place}{prefix}{': ' if prefix else ''}{operand}{conversion}"
        names = [*(f"idx{axis}" for axis in range(len(shape))), name]
        emit(generator, "log", "info", always, format, [*indices_of(shape, semantic), value], names)


def log_assert(generator: Any, source: str, cond: Any, msg: Any = "", mask: Any = None) -> None:
    """Stands in for tl.device_assert. Triton's own assertion still stops the kernel, so the error is the same."""
    if generator.builder.options.debug:
        fails = failing(cond, mask, generator.semantic)
        emit(generator, "assert", "error", fails, plain(msg).replace("%", "%%"), [], [], source)
    tl.device_assert(cond, msg, mask, _semantic=generator.semantic)


def redirect() -> None:
    """Sends tl.device_print, tl.device_assert, print and assert through devlog, in kernels compiled from now on."""
    if _compiler.redirected:
        return
    _compiler.redirected = True
    call_function = CodeGenerator.call_Function

    def call_or_redirect(generator: Any, call: ast.Call, function: Any, values: Any, keywords: Any) -> Any:
        if function is tl.device_print and _compiler.serves(generator.builder.options):
            return log_print(generator, call, *values, **keywords)
        if function is tl.device_assert and _compiler.serves(generator.builder.options):
            return log_assert(generator, condition_in(call, "cond"), *values, **keywords)
        return call_function(generator, call, function, values, keywords)

    visit_assert = CodeGenerator.visit_Assert

    def visit_or_redirect(generator: Any, node: ast.Assert) -> Any:
        if not _compiler.serves(generator.builder.options):
            return visit_assert(generator, node)
        message = "" if node.msg is None else generator.visit(node.msg)
        return log_assert(generator, ast.unparse(node.test), generator.visit(node.test), message)

    CodeGenerator.call_Function = call_or_redirect
    CodeGenerator.visit_Assert = visit_or_redirect
