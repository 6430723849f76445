"""Usage: python -m bench [SECTION...]"""

import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from bench import checkpoints, clients, commands, harness, hooks, lint, sessions, spares

SECTIONS = {
    "small": commands.run_small_section,
    "large": commands.run_large_section,
    "spares": spares.run_section,
    "hooks": hooks.run_section,
    "clients": clients.run_section,
    "checkpoints": checkpoints.run_section,
    "sessions": sessions.run_section,
    "lint": lint.run_section,
}

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()},", end=" ")
print(harness.run_command("git", "--version"))
for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        raise SystemExit(f"unknown section {name!r}; choose from {', '.join(SECTIONS)}")
    start_time = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="wtsync-bench-", dir="/var/tmp") as base:
        harness.initialize_environment(Path(base).resolve())
        SECTIONS[name]()
        harness.delete_checkouts(Path(base))
    print(f"  ({name}: {time.monotonic() - start_time:.0f} s)")
