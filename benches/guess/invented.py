"""Spells real stacks in invented formats, and counts what becomes of them.

The stacks are sampled from two C++ programs, and a seeded generator invents the formats, 500 unless
FORMATS says otherwise. Each log is read with the binaries that ran, with a rebuild, and with a folder
of unrelated binaries. The table counts the traces that have at least five frames in one module, and
every trace with a wrong frame. Each run samples other stacks, so the shares vary a little.

Usage: invented.py SYMBOLIZE [FORMATS]
"""

import collections
import json
import os
import random
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
WORK = HERE.parent.parent / "target/bench/guess"
TRACES = 4
# The sampler's handler and the signal trampoline come before the interrupted frame.
INTERRUPTED = 2


@dataclass(frozen=True)
class Frame:
    module: str
    offset: int
    bias: int
    is_exact: bool


Stack = list[Frame]


def run(*words: object, **variables: str) -> str:
    command = [str(word) for word in words]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def sample(*command: object) -> list[Stack]:
    file = WORK / "stacks"
    file.write_text("")
    run(*command, LD_PRELOAD=str(WORK / "libsampler.so"), STACKS=str(file))
    stacks = []
    for line in file.read_text().splitlines():
        rows = [text.split(" ", 2) for text in line.rstrip("\t").split("\t")]
        stack = [
            Frame(module, int(address, 16) - int(bias, 16), int(bias, 16), index == INTERRUPTED)
            for index, (address, bias, module) in enumerate(rows)
        ]
        if all(frame.module.startswith("/") for frame in stack) and len(stack) > 7:
            stacks.append(stack[INTERRUPTED:])
    return stacks


def build(name: str, *flags: str) -> Path:
    (WORK / name).mkdir(parents=True, exist_ok=True)
    run("g++", "-O1", "-g", *flags, HERE / "busy.cpp", "-o", WORK / name / "busy")
    return WORK / name / "busy"


class Format:
    """One way to print a stack, chosen by a seed."""

    def __init__(self, seed: int) -> None:
        self.dice = dice = random.Random(seed)
        pick = dice.choice
        self.is_list = dice.random() < 0.15
        self.module = pick(["", "path", "name"])
        self.is_offset = dice.random() < 0.4 and bool(self.module)
        if self.is_list and not self.is_offset:
            self.module = ""
        self.is_adjusted, self.starts_exact = dice.random() < 0.3, dice.random() < 0.5
        self.is_reversed = dice.random() < 0.1
        self.digits = pick(["0x", "0x", ""]) + "{:" + pick(["", "", "016"]) + pick("xxX") + "}"
        self.prefix = pick(["", "", "  ", "\t", "[worker 3] ", "{time} E ", "{time} host app[712]: "])
        self.glue = pick([" ", "  ", " | ", ", ", "\t", "; "])
        self.between = pick(["", "", "", "      (no source)"])
        self.envelope = pick(["", "", "", "", "json", "logfmt"])
        self.columns = [pick(["{}", "pc={}", "<{}>", "at {}", "({})", "ip:{}", "@{}"]).format("{code}")]
        if self.module:
            self.columns.append(pick(["{}", "in {}", "[{}]", "obj={}", "'{}'"]).format("{module}"))
        for column in [
            pick(["{index}", "{index}:", "[{index:02}]", "frame {index}", "{index})", "depth={index}"]),
            pick(["sp={sp}", "{sp}", "cfa {sp}"]),
            pick(["tid=4312", "T4312", "4312"]),
        ]:
            if dice.random() < 0.45:
                self.columns.append(column)
        dice.shuffle(self.columns)

    def choose(self, stack: Stack) -> Stack:
        return stack[0 if self.starts_exact else 1 :][: self.dice.randint(5, 30)]

    def printed(self, frame: Frame) -> int:
        return frame.offset - (self.is_adjusted and not frame.is_exact)

    def lines(self, stack: Stack, slide: int) -> list[str]:
        rows = []
        for index, frame in enumerate(stack):
            code = self.printed(frame) + (0 if self.is_offset else frame.bias - slide)
            rows.append({
                "code": self.digits.format(code),
                "module": frame.module if self.module == "path" else Path(frame.module).name,
                "index": index,
                "sp": self.digits.format(0x7FFD1C400000 + 48 * index * (index + 1)),
            })
        rows = rows[::-1] if self.is_reversed else rows
        if self.is_list:
            item = "{module}+{code}" if self.module else "{code}"
            return ["callers: " + self.glue.join(item.format(**row) for row in rows)]
        lines = [[self.glue.join(self.columns).format(**row), self.between] for row in rows]
        return [line for pair in lines for line in pair if line]

    def log(self, stacks: list[Stack]) -> tuple[str, list[int]]:
        """The log, and the line at which each stack starts."""
        lines: list[str] = []
        starts = []
        for index, stack in enumerate(stacks):
            lines += ["the worker gave up"]
            starts.append(len(lines) + 1)
            lines += self.lines(stack, index * 0x1000_1000) + ["carrying on"] * 6
        wraps: dict[str, Callable[[str], str]] = {
            "": str,
            "json": lambda line: json.dumps({"text": line, "pid": 7}),
            "logfmt": lambda line: f"level=error msg={json.dumps(line)}",
        }
        timed = [self.prefix.format(time=f"23:59:59.{at:06}") + it for at, it in enumerate(lines)]
        return "".join(wraps[self.envelope](line) + "\n" for line in timed), starts


def source(frame: Frame, less: int) -> str:
    module = moved if frame.module == str(busy) else frame.module
    flags = ["--output-style=GNU", "--obj", module, hex(frame.offset - less)]
    return re.sub(r" \(discriminator.*", "", run("llvm-symbolizer-22", *flags))


def outcomes(seed: int, stacks: list[Stack], operands: Callable[[list[Stack]], set[str]]) -> list[str]:
    """For each trace with five frames in a module: resolved, partly, left or wrong."""
    spelling = Format(seed)
    chosen = [spelling.choose(spelling.dice.choice(stacks)) for _ in range(TRACES)]
    log, starts = spelling.log(chosen)
    (WORK / "log").write_text(log)
    found = [json.loads(line) for line in run(SYMBOLIZE, "-q", "--format", "json", *operands(chosen), WORK / "log").splitlines()]
    results = []
    for stack, start, end in zip(chosen, starts, [*starts[1:], len(log)]):
        frames = [it for trace in found if start <= trace["line"] < end for it in trace["frames"]]
        placed = [frame for frame in frames if frame["offset"]]
        truth = {(Path(it.module).name, it.offset - (not it.is_exact)) for it in stack}
        answers = {
            (Path(it["module"]).name, int(it["offset"], 16) - (it["pc_kind"] == "return"))
            for it in placed
        }
        counts = collections.Counter(name for name, _ in truth)
        first = (Path(stack[0].module).name, stack[0].offset - (not stack[0].is_exact))
        wanted = {it for it in truth if counts[it[0]] >= 5 and it != first}
        # One byte earlier is the same answer if that is in the same function and on the same line.
        earlier = (first[0], first[1] - 1)
        if earlier in answers - truth and source(stack[0], 0) == source(stack[0], 1):
            truth.add(earlier)
        is_given = [name != "busy" or IS_OWN for name, _ in answers]
        if not answers <= truth or not all(is_given):
            results.append("wrong")
            (WORK / f"wrong-{seed}.log").write_text(log)
            print(f"wrong-{seed}.log:{start}: {answers - truth}", file=sys.stderr)
        elif wanted:
            results.append("resolved" if wanted <= answers else "partly" if wanted & answers else "left")
    return results


SYMBOLIZE = sys.argv[1]
FORMATS = range(int(sys.argv[2]) if len(sys.argv) > 2 else 500)
busy, rebuilt = build("ran"), build("rebuilt", "-DEDITED")
run("cc", "-O1", "-shared", "-fPIC", "-o", WORK / "libsampler.so", HERE.parent / "inference/sampler.c")
own = sample(busy)
compiler = sample("clang++-22", "-O1", "-S", "-o", "/dev/null", HERE / "busy.cpp")
# Its path then finds no file, as on another machine.
moved = busy.rename(WORK / "busy")


def modules(stacks: list[Stack]) -> set[str]:
    paths = {frame.module for stack in stacks for frame in stack if "libc.so" not in frame.module}
    return {str(moved) if path == str(busy) else path for path in paths}


print("| Against | Traces | Resolved | In part | Left | Wrong |\n|---|--:|--:|--:|--:|--:|")
TRIALS: list[tuple[str, list[Stack], Callable[[list[Stack]], set[str]]]] = [
    ("the binaries that ran", own + compiler[:: max(1, len(compiler) // len(own))], modules),
    ("a rebuild", own, lambda _: {str(rebuilt)}),
    ("a folder of unrelated binaries", own, lambda _: {str(HERE.parent.parent / "testdata")}),
]
for title, pool, given in TRIALS:
    IS_OWN = given is modules
    count = collections.Counter(it for seed in FORMATS for it in outcomes(seed, pool, given))
    cells = [count.total(), *(count[it] for it in ["resolved", "partly", "left", "wrong"])]
    print(f"| {title} | " + " | ".join(f"{cell:,}" for cell in cells) + " |", flush=True)
