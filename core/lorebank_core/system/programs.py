"""Finding a program to start, without ever taking one from the working directory."""

import os
import sys

_USUAL_EXTENSIONS = ".COM;.EXE;.BAT;.CMD"


def find_program(name: str, path: str | None = None) -> str | None:
    """A program's full path, from the absolute entries of `path` or PATH. A name with a folder is its own.

    The working directory may be a stranger's repository. On Windows, `shutil.which` looks there first even
    when it is given a path, and so does starting a program by its bare name.
    """
    if os.path.dirname(name):
        places = [os.path.abspath(name)]
    else:
        folders = (os.environ.get("PATH", os.defpath) if path is None else path).split(os.pathsep)
        places = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]
    files = (place + extension for place in places for extension in _extensions_for(name))
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)


def _extensions_for(name: str) -> list[str]:
    if sys.platform != "win32":
        return [""]
    extensions = list(filter(None, (os.environ.get("PATHEXT") or _USUAL_EXTENSIONS).upper().split(";")))
    return [""] if name.upper().endswith(tuple(extensions)) else extensions
