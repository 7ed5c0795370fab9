"""Sets the interpreter up, so that the rest of the SDK can be imported like any module."""

import sys
from types import ModuleType

from _host import read

for name in ("_link", "_files"):
    module = sys.modules[name] = ModuleType(name)
    path = f"/sealbench/{name}.py"
    exec(compile(read(path) or b"", path, "exec"), vars(module))

sys.dont_write_bytecode = True
sys.path[:] = ["/sealbench"]
sys.path_importer_cache.clear()

from _main import call as call  # noqa: E402
