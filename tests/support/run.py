"""Runs test programs and Python test files side by side, and prints one total."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def run(path: str) -> tuple[str, subprocess.CompletedProcess[str], float]:
    command = [sys.executable, "-B", "-m", "unittest", path] if path.endswith(".py") else [path]
    began = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace", check=False,
                          env={**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent)})
    return path, done, time.monotonic() - began


def count(pattern: str, output: str) -> int:
    return sum(int(number) for number in re.findall(pattern, output, re.MULTILINE))


def main(arguments: list[str]) -> int:
    verbose = "--verbose" in arguments
    passed = failed = skipped = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, done, seconds in pool.map(run, [a for a in arguments if a != "--verbose"]):
            ran = count(r"^(?:Ran|\[=+\](?: \S+:)?) (\d+) test", done.stdout)
            left = count(r"(?:skipped=|^\[  SKIPPED \] )(\d+)", done.stdout)
            bad = count(r"(?:failures=|errors=|^\[  FAILED  \] )(\d+)", done.stdout)
            if done.returncode != 0 or ran == 0:
                bad = max(bad, 1)
            if bad or left or verbose:
                print(done.stdout)
            print(f"{'FAIL' if bad else 'ok  '} {path} ({ran} in {seconds:.1f} s)", flush=True)
            passed += max(ran - left - bad, 0)
            failed += bad
            skipped += left
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
