"""Decides what a plugin's imports mean."""

import builtins
import os
import sys
from types import ModuleType
from typing import Any

LIBRARIES = ("/python/", "/packages/", "<")
# Packages may import these, because many do and never use them. They cannot work.
UNUSABLE = set("ctypes http.client multiprocessing socket ssl subprocess urllib.request".split())
# The modules of the standard library whose names the author's own have taken.
shadowed: dict[str, ModuleType] = {}
original_import = builtins.__import__


def guarded_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    wanted = UNUSABLE.intersection([name, *(f"{name}.{part}" for part in fromlist or ())])
    importer = (globals or {}).get("__file__", "<")
    if wanted and level == 0 and not importer.startswith(LIBRARIES):
        raise ImportError(f"{name} is not available", name=min(wanted))
    module = original_import(name, globals, locals, fromlist, level)
    # It has `__all__` once it is whole.
    if name.startswith("asyncio") and hasattr(sys.modules.get("asyncio"), "__all__"):
        original_import("_loop")
    return module


def prepare(entry: str) -> None:
    folder = os.path.dirname(entry)
    sys.path[:0] = [folder, "/packages"]
    builtins.__import__ = guarded_import
    # As on the command line, what lies beside the script wins over the standard library.
    beside = [name for name in os.listdir(folder) if name != os.path.basename(entry)]
    own = {name.removesuffix(".py") for name in beside if name.endswith(".py")}
    own |= {name for name in beside if os.path.exists(f"{folder}/{name}/__init__.py")}
    for name in list(sys.modules):
        if name.partition(".")[0] in own & sys.stdlib_module_names:
            shadowed[name] = sys.modules.pop(name)
