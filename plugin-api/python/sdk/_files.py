"""Shows the plugin's pinned files to `open`, `os`, `pathlib` and `import`, read-only."""

import errno
import io
import os
import posixpath
import stat
import sys
from collections.abc import Iterator
from typing import IO, Any, Self

import _host
from _link import ask

layout = ask("layout")
sizes: dict[str, int] = layout["sizes"]
folders: dict[str, set[str]] = {layout["current"]: set()}
for known in [*sizes, layout["current"]]:
    while known != "/":
        known, child = posixpath.split(known)
        folders.setdefault(known, set()).add(child)


def locate(path: Any) -> str:
    return posixpath.normpath(posixpath.join(layout["current"], os.fsdecode(path)))


def absent(path: Any) -> OSError:
    return FileNotFoundError(errno.ENOENT, ask({"unlisted": os.fsdecode(path)}))


def open_file(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: object = None,
) -> IO[Any]:
    if set(mode) & set("wax+"):
        raise PermissionError(errno.EROFS, "a plugin cannot write files: return or print it")
    content = _host.read(locate(file))
    if content is None:
        raise absent(file)
    raw = io.BytesIO(content)
    raw.name = os.fspath(file)
    if "b" in mode:
        return raw
    # As in the other languages, an editor's byte-order mark is no part of the text.
    is_utf8 = (encoding or "locale").lower().replace("_", "-") in ("locale", "utf-8", "utf8")
    return io.TextIOWrapper(raw, "utf-8-sig" if is_utf8 else encoding, errors, newline)


def status(path: Any, **_: object) -> os.stat_result:
    found = locate(path)
    if found not in sizes and found not in folders:
        raise absent(path)
    mode = stat.S_IFREG | 0o444 if found in sizes else stat.S_IFDIR | 0o555
    return os.stat_result((mode, hash(found), 0, 1, 0, 0, sizes.get(found, 0), 0, 0, 0))


def names(path: Any = ".") -> list[str]:
    if locate(path) not in folders:
        raise absent(path)
    return sorted(folders[locate(path)])


class Entry:
    def __init__(self, folder: Any, name: str) -> None:
        self.name, self.path = name, posixpath.join(folder, name)

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: object) -> bool:
        return locate(self) in folders

    def is_file(self, **_: object) -> bool:
        return locate(self) in sizes

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink
    stat = status


class Scan:
    def __init__(self, path: Any = ".") -> None:
        self.entries = iter([Entry(path, name) for name in names(path)])

    def __iter__(self) -> Iterator[Entry]:
        return self.entries

    def __next__(self) -> Entry:
        return next(self.entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *_: object) -> None:
        pass

    __exit__ = close


stand_ins = {
    id(open): open_file,
    id(os.stat): status,
    id(os.lstat): status,
    id(os.listdir): names,
    id(os.scandir): Scan,
    id(os.getcwd): lambda: layout["current"],
}
# Modules that are already loaded hold the originals under names of their own.
for module in list(sys.modules.values()):
    held = vars(module)
    held.update({name: stand_ins[id(it)] for name, it in held.items() if id(it) in stand_ins})
