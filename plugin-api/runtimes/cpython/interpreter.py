"""CPython behind runtime.wit.

componentize-py runs this file once and keeps the memory that results. The library's files are
gone after that, so what is not imported here is kept as compressed bytecode.
"""

import gc
import importlib
import marshal
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

import wit_world

IMPORTED = """
    __future__ _strptime abc ast base64 bisect collections collections.abc contextlib copy csv
    dataclasses datetime decimal difflib encodings.ascii encodings.latin_1 encodings.utf_8_sig enum
    fractions functools gc hashlib heapq io itertools json linecache math operator pathlib random re
    statistics string struct textwrap time tokenize traceback typing unicodedata uuid weakref
""".split()

# These need a screen, a server, native code or an installation, or stand in for what is built in.
LEFT_OUT = """
    __phello__ _pydatetime _pydecimal _pyio _pyrepl antigravity cProfile compileall ctypes curses
    dbm ensurepip ftplib idlelib imaplib mailbox modulefinder poplib profile pstats pydoc_data
    smtplib site-packages test tkinter trace turtle turtledemo venv webbrowser wsgiref xmlrpc zipapp
""".split()

LIBRARY = Path("/python")


def library_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if folder == LIBRARY and path.stem in LEFT_OUT:
            continue
        if path.is_dir():
            yield from library_files(path)
        elif path.suffix == ".py":
            yield path


class Library:
    """Finds and loads the rest of the standard library."""

    def __init__(self) -> None:
        self.modules: dict[str, tuple[str, bytes]] = {}
        for path in library_files(LIBRARY):
            name = ".".join(path.relative_to(LIBRARY).with_suffix("").parts)
            name = name.removesuffix(".__init__")
            if name not in sys.modules and path.stem != "__main__":
                code = compile(path.read_bytes(), str(path), "exec", dont_inherit=True, optimize=2)
                self.modules[name] = (str(path), zlib.compress(marshal.dumps(code), 9))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        origin = self.modules[name][0]
        is_package = origin.endswith("/__init__.py")
        spec = ModuleSpec(name, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(zlib.decompress(self.modules[module.__name__][1])), module.__dict__)


for imported in IMPORTED:
    importlib.import_module(imported)
with warnings.catch_warnings(action="ignore"):
    sys.meta_path.append(Library())

# What compiling left in freed memory would be kept too, so it is written over with zeros.
gc.collect()
for size, count in ((1 << 16, 32), (1 << 12, 256), (600, 2048)):
    zeros = [bytearray(size) for _ in range(count)]
    del zeros

host = sys.modules["_host"] = ModuleType("_host")
vars(host).update(ask=wit_world.ask, read=wit_world.read)
sdk: dict[str, Callable[[str], str]] = {}


class WitWorld:
    def start(self, path: str) -> None:
        os.environ.clear()
        exec(compile(wit_world.read(path), path, "exec"), sdk)  # type: ignore[arg-type]

    def call(self, request: str) -> str:
        return sdk["call"](request)
