"""What compilers need to build statements. None needs the library, which a module finds when it is loaded."""

from collections.abc import Iterable
from typing import Any

from devlog._paths import INCLUDE


def include_dir() -> str:
    """Returns the folder that holds devlog/devlog.cuh."""
    return str(INCLUDE)


def cupy_options(*options: str) -> tuple[str, ...]:
    """Returns `options` for a RawKernel or RawModule, with the include path, and C++17 unless they name a standard."""
    has_standard = any(option.startswith(("-std", "--std")) for option in options)
    return (f"-I{INCLUDE}", *(() if has_standard else ("-std=c++17",)), *options)


def extension_options(*, extra_include_paths: Iterable[str] = (), **options: Any) -> dict[str, Any]:
    """Returns these keyword arguments for torch.utils.cpp_extension.load or load_inline, with the include path."""
    return {"extra_include_paths": [include_dir(), *extra_include_paths], **options}
