"""Turns statements' placeholders into calls of the writer, as a kernel passes through Triton's compiler.

Triton gives an element to several threads, or to several registers of one thread, when a tensor is small. Inline
assembly runs for every copy. So once layouts are chosen, each placeholder learns which bits of a thread's place are
zero in an element's first copy, and only that copy writes a record.
"""

import functools
import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from triton._C.libtriton import gluon_ir, ir
from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime.jit import DependenciesFinder

from devlog._paths import PRIVATE
from devlog.triton._statement import Statement

# No assembler knows this instruction, so a placeholder that is never expanded can't pass unnoticed.
MARKER = "devlog.statement"
PLACEHOLDER = re.compile(
    rf"{re.escape(MARKER)} (?P<function>\w+) (?P<key>\d+) (?P<level>\d+) (?P<packed>\w+) (?P<operands>[^;]*); "
    r"// (?P<number>\d+) (?P<registers>\d+) (?P<spare_registers>\d+) (?P<spare_threads>\d+) (?P<spare_blocks>\d+)"
)
OLDEST_ARCHITECTURE = 80

redirected = False


@functools.cache
def writer_ptx() -> str:
    return (PRIVATE / "triton_writer.ptx").read_text()


@functools.cache
def digest() -> str:
    """Identifies all that decides what a statement is compiled to."""
    sources = [path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256("".join([writer_ptx(), *sources]).encode()).hexdigest()


def serves(options: Any) -> bool:
    match = re.fullmatch(r"sm(\d+)", str(options.arch))
    return match is not None and int(match[1]) >= OLDEST_ARCHITECTURE


def check_target(options: Any) -> None:
    if not serves(options):
        raise RuntimeError(f"devlog: Triton statements need an NVIDIA GPU of sm_80 or later, not {options.arch}")


def placeholder(statement: Statement, words: int) -> str:
    """Returns a statement's assembly. Operand 0 is an unused result, and operand 1 says whether it fires."""
    key, packed = statement.pack()
    operands = " ".join(f"${number}" for number in range(words + 2))
    return f"{MARKER} devlog_{statement.kind}_{words} {key} {statement.level} {packed.hex()} {operands};"


def placeholders_in(module: Any) -> list[tuple[Any, str]]:
    """Returns the result and the assembly of each placeholder in an MLIR module."""
    found = []

    def visit(operation: Any) -> None:
        if operation.get_name() == "tt.elementwise_inline_asm":
            assembly = operation.get_str_attr("asm_string")
            if assembly.startswith(MARKER):
                found.append((operation.get_result(0), assembly))

    module.walk(visit)
    return found


def make_impure(module: Any) -> None:
    for result, _ in placeholders_in(module):
        result.set_attr("pure", ir.builder(module.context).get_bool_attr(False))


def spare_bits(bases: Iterable[Sequence[int]]) -> int:
    """Returns a mask of the bits of an index that have no effect on which element it stands for."""
    return sum(1 << bit for bit, basis in enumerate(bases) if not any(basis))


def note_layouts(module: Any) -> None:
    for number, (result, assembly) in enumerate(placeholders_in(module)):
        builder = gluon_ir.GluonOpBuilder(module.context)
        shape = [int(size) for size in re.findall(r"(\d+)x", str(result.get_type()).partition(",")[0])]
        layout = builder.to_linear_layout(builder.get_gluon_layout_from_tensor(result)._to_ir(builder), shape)
        spare_threads = spare_bits([*layout.lane_bases, *layout.warp_bases])
        notes = (
            f"{number} {1 << len(layout.reg_bases)} {spare_bits(layout.reg_bases)} {spare_threads} "
            f"{spare_bits(layout.block_bases)}"
        )
        result.set_attr("asm_string", builder.get_string_attr(f"{assembly} // {notes}"))


@functools.cache
def writer_parts() -> tuple[str, dict[str, str]]:
    """Splits the writer's PTX into its variables and its functions. A function comes after those that it calls."""
    text = writer_ptx().partition(".address_size 64")[2]
    text = re.sub(r"^\.(visible|weak) \.func", ".func", text, flags=re.MULTILINE)
    variables, *functions = re.split(
        r"^(?=\.func)", text.replace(".weak .const", ".visible .const"), flags=re.MULTILINE
    )
    parts: dict[str, str] = {}
    for function in functions:
        name = re.findall(r"(\w+)\(", function)[0]
        if "{" in function:
            parts[name] = function
        else:
            # A declaration of a function that is defined later. The variables may follow it.
            variables += function.partition(";")[2]
    return variables, parts


def writer_for(names: Iterable[str]) -> str:
    """Returns the PTX of these functions, with all that they need."""
    variables, functions = writer_parts()
    needed: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in needed:
            for callee in re.findall(r"\bcall(?:\.uni)?\s+(?:\(\w+\),\s+)?(\w+)", functions[name]):
                add(callee)
            needed[name] = functions[name]

    for name in names:
        add(name)
    return variables + "".join(needed.values())


def call_of(match: re.Match[str]) -> str:
    result, fires, *words = match["operands"].split()
    lines = [".reg .pred fires;", ".reg .b32 place;", ".reg .b64 described;", f"setp.ne.b32 fires, {fires}, 0;"]
    for register, spare in ("%tid.x", match["spare_threads"]), ("%cluster_ctarank", match["spare_blocks"]):
        if spare != "0":
            lines += [f"mov.u32 place, {register};", f"and.b32 place, place, {spare};"]
            lines += ["setp.eq.and.b32 fires, place, 0, fires;"]
    lines += [f"cvta.global.u64 described, devlog_statement_{match['key']};"]
    values = [
        ("b64", "described"),
        ("b64", f"{int(match['key']):#x}"),
        *(("b32", word) for word in (match["level"], *words)),
    ]
    lines += [
        f".param .{size} value_{at}; st.param.{size} [value_{at}], {value};" for at, (size, value) in enumerate(values)
    ]
    lines += [f"@fires call {match['function']}, ({', '.join(f'value_{at}' for at in range(len(values)))});"]
    return "{\n\t" + "\n\t".join(lines) + f"\n\t}}\n\tmov.b32 {result}, 0;"


def expand(ptx: str) -> str:
    """Replaces the placeholders in a kernel's PTX, and adds the writer."""
    matches = list(PLACEHOLDER.finditer(ptx))
    if not matches:
        return ptx
    # A placeholder stands once for each of a thread's registers, in their order. Unrolling repeats the whole run.
    counts = Counter(match["number"] for match in matches)
    if any(counts[match["number"]] % int(match["registers"]) for match in matches if match["spare_registers"] != "0"):
        raise RuntimeError("devlog: the compiler split a statement, so its elements can't be told apart; move it")
    turns = {number: itertools.count() for number in counts}

    def replace(match: re.Match[str]) -> str:
        is_copy = next(turns[match["number"]]) & int(match["spare_registers"])
        return "" if is_copy else call_of(match)

    statements = {match["key"]: bytes.fromhex(match["packed"]) for match in matches}
    added = writer_for(dict.fromkeys(match["function"] for match in matches)) + "".join(
        f"\n.global .align 4 .b8 devlog_statement_{key}[{len(packed)}] = {{{', '.join(map(str, packed))}}};\n"
        for key, packed in statements.items()
    )
    head, separator, body = PLACEHOLDER.sub(replace, ptx).partition(".address_size 64")
    return head + separator + added + body


def before(stage: Callable[[Any, Any], Any], prepare: Callable[[Any], None]) -> Callable[[Any, Any], Any]:
    def run(module: Any, metadata: Any) -> Any:
        prepare(module)
        return stage(module, metadata)

    return run


def install() -> None:
    """Wraps the compiler. Triton's own hook for stages is left alone, since it has room for only one user."""
    add_stages, backend_hash = CUDABackend.add_stages, CUDABackend.hash
    record_reference = DependenciesFinder.record_reference

    def add_stages_with_writer(backend: Any, stages: dict[str, Any], *rest: Any) -> None:
        add_stages(backend, stages, *rest)
        first, make_ptx = next(iter(stages)), stages["ptx"]
        stages[first] = before(stages[first], make_impure)
        stages["llir"] = before(stages["llir"], note_layouts)
        stages["ptx"] = lambda source, metadata: expand(make_ptx(source, metadata))

    # Triton's cache key has a kernel's text and line. A kernel with statements also depends on its file and the writer.
    def record_statement(finder: Any, value: Any, *rest: Any) -> Any:
        if getattr(value, "__module__", None) == "devlog.triton._language":
            places = finder.globals.get("__file__"), finder.globals.get("__devlog_origins__")
            finder.hasher.update(f"{digest()}{places}".encode())
        return record_reference(finder, value, *rest)

    CUDABackend.add_stages = add_stages_with_writer
    CUDABackend.hash = lambda backend: backend_hash(backend) + (digest() if redirected else "")
    DependenciesFinder.record_reference = record_statement
