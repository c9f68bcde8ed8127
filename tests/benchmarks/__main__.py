"""`python -m tests.benchmarks [NAME ...]` runs the named benchmarks, or all, each in a process of its own."""

import os
import platform
import subprocess
import sys

NAMES = (
    "neighbours",
    "training",
    "reading",
    "service",
    "workers",
    "idle",
    "wide",
    "monitoring",
    "operations",
    "clinic",
    "ehr",
    "accuracy",
    "next_test",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark named {unknown.pop()}. Choose from: {', '.join(NAMES)}.")
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    if subprocess.run([sys.executable, "-c", f"from tests.benchmarks.{name} import main; main()"]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}." if failed else 0)
