"""Writes libmoose/_prototypes.py from the C headers. Run it after changing one."""

import os
import re
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include" / "moose"
TARGET = HERE / "libmoose" / "_prototypes.py"

KINDS = {
    "const moose_matrix *": "matrix",
    "const moose_vector *": "vector",
    "const moose_table *": "table",
    "const char *": "text",
    "moose_status": "status",
    "moose_progress": "progress",
    "size_t": "size",
    "uint32_t": "uint32",
    "uint64_t": "uint64",
    "double": "double",
    "bool": "bool",
    "void": "void",
}


def read_enums(source: str) -> dict[str, dict[str, int]]:
    enums = {}
    for body, name in re.findall(r"typedef enum \{(.*?)\} moose_(\w+);", source, re.DOTALL):
        members = re.findall(r"(\w+) = (\d+)", body)
        prefix = os.path.commonprefix([member for member, _ in members]).rfind("_") + 1
        enums[name] = {member[prefix:].lower(): int(value) for member, value in members}
    return enums


def kind(declaration: str, enums: dict[str, dict[str, int]]) -> str:
    """The kind of the type in a declaration such as `const double *errors`."""
    c_type = re.sub(r"\w+$", "", declaration).strip()
    if c_type in KINDS:
        return KINDS[c_type]
    if c_type.endswith("*"):
        return "pointer"
    if c_type.removeprefix("moose_") in enums:
        return "enum"
    raise ValueError(f"no ctypes type for '{declaration}'")


def generate() -> str:
    source = "".join(path.read_text("utf-8") for path in sorted(HEADERS.glob("*.h")))
    source = re.sub(r"/\*.*?\*/|^#.*?$", "", source, flags=re.DOTALL | re.MULTILINE)
    source = " ".join(source.split())
    enums = read_enums(source)

    lines = ['"""Made from the C headers by generate_prototypes.py. Do not edit."""', ""]
    lines += ["# The kinds of the result and of each argument.", "FUNCTIONS = {"]
    for head, parameters in re.findall(r"MOOSE_API ([^(]+)\( ?([^)]*)\);", source):
        declarations = [head] + ([] if parameters == "void" else parameters.split(", "))
        kinds = " ".join(kind(declaration, enums) for declaration in declarations)
        lines.append(f'    "{re.split("[ *]", head)[-1]}": "{kinds}",')
    lines += ["}", "", "ENUMS = {"]
    for name, members in enums.items():
        lines.append(f'    "{name}": {{')
        lines += [f'        "{member}": {value},' for member, value in members.items()]
        lines.append("    },")
    return "\n".join([*lines, "}", ""])


if __name__ == "__main__":
    TARGET.write_text(generate(), "utf-8")
