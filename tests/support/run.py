"""Runs test programs and Python test files side by side, and prints one total."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A sanitizer's own status is 1, which a test that expects a failed check would accept.
SANITIZERS = {f"{name}_OPTIONS": "exitcode=99:" + os.environ.get(f"{name}_OPTIONS", "")
              for name in ("ASAN", "UBSAN")}
# Debian's MPICH would print its transport's complaints among the program's results.
MPI = {"UCX_LOG_FILE": "stderr"}


def run(path: str) -> tuple[int, str, float]:
    """The exit status, the output and the seconds of CPU."""
    command = [sys.executable, "-B", "-m", "unittest", path] if path.endswith(".py") else [path]
    variables = {**os.environ, **SANITIZERS, **MPI, "PACKSIM_CHECK": "thorough",
                 "PYTHONPATH": str(Path(__file__).resolve().parent)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables,
                          stdin=subprocess.DEVNULL, encoding="utf-8", errors="replace") as child:
        output = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    return child.returncode, output, usage.ru_utime + usage.ru_stime


def count(pattern: str, output: str) -> int:
    return sum(int(number) for number in re.findall(pattern, output, re.MULTILINE))


def main(arguments: list[str]) -> int:
    verbose = "--verbose" in arguments
    paths = [argument for argument in arguments if argument != "--verbose"]
    passed = failed = skipped = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path, (status, output, seconds) in zip(paths, pool.map(run, paths)):
            ran = count(r"^(?:Ran|\[=+\](?: \S+:)?) (\d+) test", output)
            left = count(r"(?:skipped=|^\[  SKIPPED \] )(\d+)", output)
            bad = count(r"(?:failures=|errors=|^\[  FAILED  \] )(\d+)", output)
            if status != 0 or ran == 0:
                bad = max(bad, 1)
            if bad or left or verbose:
                print(output)
            print(f"{'FAIL' if bad else 'ok  '} {path} ({ran} in {seconds:.1f} s of CPU)", flush=True)
            passed += max(ran - left - bad, 0)
            failed += bad
            skipped += left
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
