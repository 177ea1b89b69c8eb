"""Whether an imported module, named by its relative path, is still what its file says."""

import ast
import inspect
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

# Each module's source when it was first met. A reload gives a module a new spec.
_FIRST_MET: dict[str, tuple[ModuleSpec, bytes]] = {}


def loaded_source(path: str, todays: bytes) -> bytes:
    spec = getattr(_module(path), "__spec__", None)
    if spec and _FIRST_MET.get(path, [None])[0] is not spec:
        _FIRST_MET[path] = spec, todays
    return _FIRST_MET[path][1] if spec else todays


def is_stale(path: str) -> bool:
    """An edit before the module was first met shows only in its functions. Comments do not count."""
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
    members += [own for member in members if inspect.isclass(member) for own in vars(member).values()]
    loaded = [own.__code__ for own in members if type(own) is FunctionType]
    # A reload leaves behind the functions that were deleted from the file.
    names = {name for name, *_ in written}
    own = (code for code in loaded if code.co_filename == module.__file__ and code.co_qualname in names)
    return not written.issuperset(_instructions(inner) for code in own for inner in _within(code))


def _module(path: str) -> Any:
    return sys.modules.get(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."))


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _within(inner) if isinstance(inner, CodeType) else ()


def _instructions(code: CodeType) -> tuple[object, ...]:
    constants = tuple(own for own in code.co_consts if not isinstance(own, CodeType))
    return code.co_qualname, code.co_code, code.co_names, constants
