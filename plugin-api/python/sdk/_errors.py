"""Words an exception for the plugin's author."""

import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from _imports import LIBRARIES, UNUSABLE, shadowed
from _link import ask

INTERNAL = ("/sealbench/", "/0/interpreter.py", "<frozen importlib")


def chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def unavailable(error: BaseException) -> str | None:
    """The module whose absence, or whose need of the outside, is behind this error."""
    for link in reversed(list(chain(error))):
        frames = (frame for frame, _ in traceback.walk_tb(link.__traceback__))
        through = (frame.f_globals.get("__name__") for frame in frames)
        if used := next((name for name in through if name in {*UNUSABLE, "threading"}), None):
            return str(used)
        if isinstance(link, ImportError) and link.name:
            part = f"{link.name}.{getattr(link, 'name_from', None)}"
            if os.path.exists(f"/packages/{part.replace('.', '/')}.native"):
                return part
            if link.name in UNUSABLE or link.name not in sys.modules:
                return link.name
    return None


def explain(error: BaseException) -> dict[str, Any]:
    # Formatting a traceback imports modules whose names the author may have taken.
    modules = dict(sys.modules)
    sys.modules.update(shadowed)
    try:
        return explain_fully(error)
    except Exception:
        return {"message": f"{type(error).__name__}, with no traceback that can be shown"}
    finally:
        sys.modules.update(modules)


def explain_fully(error: BaseException) -> dict[str, Any]:
    report = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = report
    while part:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(INTERNAL)]
        part = part.__cause__ or part.__context__
    own = [(it.filename, it.lineno) for it in report.stack if not it.filename.startswith(LIBRARIES)]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and not (error.filename or "<").startswith("<"):
        own.append((str(error.filename), error.lineno))
        message = f"{type(error).__name__}: {error.msg}"
    if module := unavailable(error):
        is_standard = module.partition(".")[0] in sys.stdlib_module_names
        why = ask({"unavailable": {"module": module, "is_standard": is_standard}})
        message = f"{type(error).__name__}: {why}"
    place = "{}:{}".format(*own[-1]) if own else None
    return {"message": message, "place": place, "stack": "".join(report.format())}
