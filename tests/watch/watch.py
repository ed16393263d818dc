"""Run a test, and fail it if any of its processes has left a report, whatever the test itself made of that process."""
import argparse
import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def sanitize(command: list[str], build: str, folder: Path) -> tuple[int, list[str]]:
    """MPI and Python leak, so a leak counts only if the caller of the allocator lies in the build folder."""
    # An error aborts, while a leak leaves the exit status alone. Some tests preload a library of their own.
    address = f"log_path={folder}/report:abort_on_error=1:exitcode=0:verify_asan_link_order=0:symbolize=0"
    address += ":handle_abort=1"  # UBSan writes to the standard error whatever it is told, so its abort must be logged
    status = subprocess.call(command, env=os.environ | {
        "ASAN_OPTIONS": address,
        "UBSAN_OPTIONS": "halt_on_error=1:abort_on_error=1",
        "PETSC_OPTIONS_YAML": "malloc_coalesce: 0",  # or one block would hold several arrays
    })
    reports = []
    for text in (path.read_text(errors="replace") for path in folder.iterdir()):
        if re.search(r"ERROR: AddressSanitizer|CHECK failed", text):
            reports.append(text)
        else:
            ours = rf"^Direct leak .*\n +#0 .*\n +#1 .*\({re.escape(build)}/.*\n(?: +#.*\n)*"
            reports += re.findall(ours, text, re.MULTILINE)
    return status, [with_lines(report, build) for report in reports[:5]]


def with_lines(report: str, build: str) -> str:
    """The sanitizer would take longer than most tests to name the frames of MPI's leaks."""
    def line(frame: re.Match[str]) -> str:
        return subprocess.check_output(["addr2line", "-fpe", frame[1], frame[2]], text=True).strip()
    return re.sub(rf"\(({re.escape(build)}/.*)\+(0x\w+)\)", line, report)


def leaks(command: list[str], library: str, folder: Path) -> tuple[int, list[str]]:
    dump = folder / "dump"
    dump.touch()
    # Tests set PETSC_OPTIONS for themselves.
    status = subprocess.call(command, env=os.environ | {
        "PETSC_OPTIONS_YAML": "malloc_dump:", "LD_PRELOAD": library, "MALLOC_DUMP": str(dump), "COFEM_LEAKS": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0"})  # some tests are sanitized in any build
    text = dump.read_text(errors="replace")
    print(f"-malloc_dump ran in {text.count('finalized')} processes")
    places = collections.Counter(re.findall(r" bytes (\w+)\(\) at (.*)", text))
    # A test may name the functions whose blocks it knows to be lost.
    known = os.environ.get("KNOWN_LEAKS", "").split()
    return status, [f"{count} blocks were left by {function} at {line}"
                    for (function, line), count in places.items() if function not in known]


def main() -> int:
    watches = {"sanitize": sanitize, "leaks": leaks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("watch", choices=watches)
    parser.add_argument("path", help="the build folder, or for leaks the library to preload")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        status, reports = watches[given.watch](given.command, given.path, Path(folder))
    for report in reports:
        print(report, file=sys.stderr)
    return 1 if reports else status


if __name__ == "__main__":
    sys.exit(main())
