"""Whether an imported module, named by its relative path, is still what its file says."""

import ast
import inspect
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

# Each module's source when it was first seen. A reload gives a module a new spec.
_FIRST_SEEN: dict[str, tuple[ModuleSpec, bytes]] = {}


def loaded_source(path: str, on_disk: bytes) -> bytes:
    """The source that an imported module was first seen with; `on_disk` for any other."""
    spec = getattr(_module(path), "__spec__", None)
    if spec and _FIRST_SEEN.get(path, [None])[0] is not spec:
        _FIRST_SEEN[path] = spec, on_disk
    return _FIRST_SEEN[path][1] if spec else on_disk


def is_stale(path: str) -> bool:
    """Whether a module's file was edited after its import. Comments do not count.

    An edit before basefit first saw the module shows only in the bytecode of its functions.
    """
    module = _module(path)
    # Another loader may have rewritten the code.
    if type(getattr(module, "__loader__", None)) is not SourceFileLoader:
        return False
    try:
        source = Path(module.__file__).read_bytes()
        written = set(map(_instructions, _within(compile(source, path, "exec", dont_inherit=True))))
        if ast.dump(ast.parse(source)) != ast.dump(ast.parse(loaded_source(path, source))):
            return True
    except (OSError, SyntaxError):
        return True
    members = [*vars(module).values()]
    members += [inner for member in members if inspect.isclass(member) for inner in vars(member).values()]
    loaded = [member.__code__ for member in members if type(member) is FunctionType]
    # A reload leaves behind the functions that were deleted from the file.
    names = {name for name, *_ in written}
    defined = (code for code in loaded if code.co_filename == module.__file__ and code.co_qualname in names)
    return not written.issuperset(_instructions(inner) for code in defined for inner in _within(code))


def _module(path: str) -> Any:
    return sys.modules.get(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _within(inner) if isinstance(inner, CodeType) else ()


def _instructions(code: CodeType) -> tuple[object, ...]:
    constants = tuple(value for value in code.co_consts if not isinstance(value, CodeType))
    return code.co_qualname, code.co_code, code.co_names, constants
