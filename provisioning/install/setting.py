"""For the installer. `setting.py FILE NAME` prints what the file sets; with `-` after it, standard input sets it."""

import sys
from pathlib import Path

from device.base.settings_file import SettingsFile
from models.errors import UserError

file, name = SettingsFile(Path(sys.argv[1]), variables=False), sys.argv[2]
try:
    if sys.argv[3:]:
        file.write({name: sys.stdin.read().removesuffix("\n") or None})
    else:
        print(file.written().get(name, ""))
except UserError as error:
    sys.exit(f"Error: {error}")
