"""Compares the lines in a rewritten kernel log with llvm-symbolizer's.

Usage: compare.py DEBUG_FOLDER LOG REWRITTEN_LOG
"""

import functools
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ENTRY = re.compile(r"(\] +(?:\? )?|RIP: 0010:)([\w.]+)\+0x(\w+)/0x\w+(?: \[(\w+)\])?")
PLACE = re.compile(r"[\w.-]+:[1-9]\d*")
REQUIRED_SHARE = 0.97


def output(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@functools.cache
def functions(file: Path) -> dict[str, list[tuple[str, int]]]:
    """Each name, with the section and address of every function that has it."""
    found: dict[str, list[tuple[str, int]]] = {}
    for line in output("llvm-nm-22", "--format=sysv", "--defined-only", file).splitlines():
        columns = [column.strip() for column in line.split("|")]
        if len(columns) == 7 and columns[2] in ("t", "T", "W"):
            found.setdefault(columns[0], []).append((columns[6], int(columns[1], 16)))
    return found


def expected(entry: re.Match[str], folder: Path) -> tuple[Path, list[int]]:
    """The file of an entry, and the addresses in it that the entry can stand for."""
    lead, name, offset, module = entry.groups()
    file = file_of(module, folder)
    step = int(offset, 16) - (0 if lead.startswith("RIP") else 1)
    # In a module every section starts at 0, and llvm-symbolizer takes the first.
    starts = [
        at for section, at in functions(file).get(name, []) if not module or section == ".text"
    ]
    return file, [start + step for start in starts]


@functools.cache
def file_of(module: str | None, folder: Path) -> Path:
    return next(folder.rglob(f"{module}.ko") if module else folder.glob("boot/vmlinux-*"))


def main() -> int:
    folder, log, rewritten = (Path(argument) for argument in sys.argv[1:])
    entries = list(ENTRY.finditer(log.read_text(errors="replace")))
    wanted = [expected(entry, folder) for entry in entries]
    queries = sorted({(file, address) for file, addresses in wanted for address in addresses})
    operands = [f"{file} {address:#x}" for file, address in queries]
    replies = output("llvm-symbolizer-22", "--no-inlines", "--functions=none", *operands)
    theirs = dict(zip(queries, replies.split("\n\n"), strict=False))
    # The first line that an entry becomes has its innermost function. An entry that stayed as it
    # was anywhere counts as having stayed everywhere.
    ours: dict[str, str | None] = {}
    for line in rewritten.read_text(errors="replace").splitlines():
        if entry := ENTRY.search(line):
            place = PLACE.search(line, entry.end())
            if place:
                ours.setdefault(entry[0], place[0])
            elif " in " not in line:
                ours[entry[0]] = None

    counts: Counter[str] = Counter()
    for entry, (file, addresses) in zip(entries, wanted, strict=True):
        places = [place for at in addresses for place in PLACE.findall(theirs[file, at])]
        line_of = ours.get(entry[0])
        verdict = "same" if line_of in places else "other" if line_of else "none"
        counts[verdict if places else "unknown to llvm-symbolizer"] += 1
        counts["same, in modules"] += verdict == "same" and entry[4] is not None
        if places and verdict != "same":
            print(entry[0], line_of, places, file=sys.stderr)
    print(f"{len(entries)} entries;", ", ".join(f"{n} {key}" for key, n in sorted(counts.items())))
    compared = counts["same"] + counts["other"] + counts["none"]
    return int(counts["same"] < REQUIRED_SHARE * compared or not counts["same, in modules"])


if __name__ == "__main__":
    sys.exit(main())
