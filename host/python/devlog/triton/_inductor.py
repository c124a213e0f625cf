"""Carries statements through torch.compile.

Inductor copies a kernel's text into a module of its own, which other processes may compile. It copies no import but
Triton's. So this adds devlog's imports to that text, with each function's real file and line.
"""

import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from triton.runtime.jit import JITFunction, get_jit_fn_file_line

from devlog.triton import _compiler

WRAPPER = "torch._inductor.codegen.wrapper"


def origin_of(function: Any) -> tuple[str, int] | None:
    """Returns the file and the line of the `def` from which Inductor copied this function, if it did."""
    origin: tuple[str, int] | None = function.__globals__.get("__devlog_origins__", {}).get(function.__name__)
    return origin


def lines_for(kernel: Any) -> str:
    """Returns what a copy of the kernel needs, which is nothing unless it has statements."""
    imports: dict[str, str] = {}
    origins: dict[str, tuple[str, int]] = {}

    def visit(function: Any) -> None:
        origins[function.__name__] = get_jit_fn_file_line(function)
        for name in function.fn.__code__.co_names:
            value = function.__globals__.get(name)
            if isinstance(value, JITFunction) and value.__name__ not in origins:
                visit(value)
            elif isinstance(value, ModuleType) and value.__name__ in ("devlog", "devlog.triton"):
                imports[name] = f"import {value.__name__} as {name}"
            elif callable(value) and getattr(value, "__module__", None) == "devlog.triton._language":
                imports[name] = f"from devlog.triton import {value.__name__} as {name}"

    visit(kernel)
    if not imports and not _compiler.redirected:
        return ""
    # The digest makes Inductor's caches miss when the writer changes.
    lines = [f"import devlog.triton as __devlog__  # {_compiler.digest()}", f"__devlog_origins__ = {origins!r}"]
    return "\n".join(["", *lines, *imports.values(), "__devlog__.redirect()" if _compiler.redirected else "", ""])


def patch(wrapper: Any) -> None:
    source_of = wrapper.user_defined_triton_kernel_transitive_closure_source_code

    def source_with_imports(kernel: Any, *rest: Any, **keywords: Any) -> Any:
        return source_of(kernel, *rest, **keywords) + lines_for(kernel)

    wrapper.user_defined_triton_kernel_transitive_closure_source_code = source_with_imports


class PatchOnImport(importlib.abc.MetaPathFinder):
    """Patches Inductor when it is imported. Importing it here would cost seconds, and need PyTorch."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == WRAPPER else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                patch(module)

            loader.exec_module = execute_and_patch
        return spec


def install() -> None:
    if WRAPPER in sys.modules:
        patch(sys.modules[WRAPPER])
    else:
        sys.meta_path.insert(0, PatchOnImport())
