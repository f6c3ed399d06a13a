"""Usage: compile_once.py CACHE COMPILER ARGUMENT... A launcher that compiles one text only once.

The package tests build one program from several copies of the headers. ccache would compile it for
each, since their paths differ. This compares the preprocessed text, which has no paths.
"""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

cache, *command = sys.argv[1:]
output = command[command.index("-o") + 1]
subprocess.run([*command, "-E", "-P"], check=True)
stored = Path(cache) / hashlib.sha256(Path(output).read_bytes()).hexdigest()
if not stored.exists():
    subprocess.run(command, check=True)
    shutil.copy(output, stored)
shutil.copy(stored, output)
