"""Compiles and runs the code that Markdown pages show, against the installed library.

usage: run_blocks.py PAGE...

A `c` block with a main function is a program. A page's other `c` blocks are the body of one more,
in order; so are its `python` blocks, and its `r` blocks. Each runs in an empty folder, in which
`tests` leads to the repository's.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
HEADERS = ("math.h", "moose/moose.h", "stdio.h", "stdlib.h")
COMPILE = "cc -std=c11 -Wall -Werror -Wno-unused -x c code $(pkg-config --cflags --libs moose gsl)"
COMMANDS = {
    "c": f"{COMPILE} && ./a.out",
    "python": f"{shlex.quote(sys.executable)} code",
    "r": "Rscript code",
}


def programs(page: Path, language: str) -> list[str]:
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S | re.I)
    whole = [block for block in blocks if language == "c" and "int main(" in block]
    rest = "".join(block for block in blocks if block not in whole)
    if rest and language == "c":
        includes = [f"#include <{header}>" for header in HEADERS]
        includes += re.findall(r"^#include.*", rest, re.M)
        rest = "\n".join([*includes, "int main(void) {", rest, "}"])
    return [*whole, rest] if rest else whole


def runs(language: str, code: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code").write_text(code, "utf-8")
        Path(folder, "tests").symlink_to(TESTS)
        done = subprocess.run(COMMANDS[language], shell=True, cwd=folder, stdout=subprocess.DEVNULL)
    return done.returncode == 0


def main() -> int:
    failures = 0
    for page in map(Path, sys.argv[1:]):
        for language in COMMANDS:
            for code in programs(page, language):
                passed = runs(language, code)
                failures += not passed
                print("ok:" if passed else "FAILED:", language, "in", page, flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
