"""Wraps a log in an envelope, or takes it out again with a real parser.

Usage: envelopes.py wrap|unwrap NAME <input >output, or envelopes.py list
"""

import csv
import io
import json
import re
import struct
import sys
from collections.abc import Callable
from typing import Literal
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

Step = Callable[[str], str]


def each_line(wrap: Callable[[int, str], str]) -> Step:
    return lambda log: "".join(wrap(*pair) + "\n" for pair in enumerate(log.splitlines()))


def from_lines(unwrap: Step) -> Step:
    return lambda text: "".join(unwrap(line) + "\n" for line in text.splitlines())


def time(index: int) -> str:
    return f"2026-01-31T23:59:{index // 100 % 60:02}.{index:06}Z"


def docker(index: int, line: str) -> str:
    record = {"log": line + "\n", "stream": "stderr", "time": time(index)}
    text = json.dumps(record, separators=(",", ":"))
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", text)


def journald(index: int, line: str) -> dict[str, str]:
    return {
        "__CURSOR": f"s=7a;i={index:x}",
        "_CMDLINE": "/usr/bin/app --serve all the things",
        "MESSAGE": line,
        "_PID": "712",
        "_SELINUX_CONTEXT": "unconfined\n",
        "__MONOTONIC_TIMESTAMP": str(9000 + index // 3),
    }


def journald_bytes(index: int, text: str) -> str:
    record = {**journald(index, ""), "MESSAGE": list(f"\x1b[0m{text}".encode())}
    return json.dumps(record, separators=(",", ":"))


def from_journald_bytes(line: str) -> str:
    return bytes(json.loads(line)["MESSAGE"]).decode().replace("\x1b[0m", "")


def odd_keys(index: int, line: str) -> str:
    return json.dumps({"k": index, "w": "left", "said": line, "z": [1, 2.5e3]}).replace("/", "\\/")


def documents(text: str) -> list[dict[str, str]]:
    parsed: list[dict[str, str]] = json.loads("[" + text.replace("}\n{", "},{") + "]")
    return parsed


def table(rows: list[list[str]], quoting: Literal[0, 1]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=quoting, lineterminator="\n").writerows(rows)
    return out.getvalue()


def column(text: str, ending: str, titles: int = 1) -> str:
    rows = list(csv.reader(io.StringIO(text), strict=True))
    assert all(len(row) == 3 for row in rows)
    assert all(row[2] == "web" for row in rows[titles:])
    return "".join(row[1] + ending for row in rows[titles:])


def rows(quoting: Literal[0, 1], titles: str = "time,text,origin\n") -> Step:
    def wrap(log: str) -> str:
        lines = [[time(index), line, "web"] for index, line in enumerate(log.splitlines())]
        return titles + table(lines, quoting)

    return wrap


def logfmt(index: int, line: str) -> str:
    value = json.dumps(line) if re.search(r'[\s"=\\]|^$', line) else line
    return f"ts={time(index)} level=error msg={value} host=a"


def from_logfmt(line: str) -> str:
    found = re.fullmatch(r'ts=\S+ level=error msg=("(?:[^"\\]|\\.)*"|[^\s"]+) host=a', line)
    assert found, line
    return str(json.loads(found[1])) if found[1].startswith('"') else found[1]


def xml(body: str) -> str:
    return f'<?xml version="1.0"?>\n<testsuite name="a">\n  {body}\n</testsuite>\n'


def element(text: str) -> ElementTree.Element:
    return ElementTree.fromstring(text)[0]


def bare_xml(start: str) -> tuple[Step, Step]:
    return (
        lambda log: f"{start}{escape(log)}</results>\n",
        lambda text: (ElementTree.fromstring(text).text or "")[start.endswith("\n") :],
    )


def in_parts(record: Callable[[int, str, str, bool], str]) -> Step:
    """Cuts the lines at changing places. Some have a line of the other stream in the middle."""

    def wrap(index: int, line: str) -> str:
        size = 9 + index * 7 % 60
        parts = [line[at : at + size] for at in range(0, len(line) + 1, size)]
        records = [record(index, "stderr", it, n == len(parts)) for n, it in enumerate(parts, 1)]
        if index % 5 == 4 and len(records) > 1:
            records.insert(1, record(index, "stdout", "busy", True))
        return "\n".join(records)

    return each_line(wrap)


def docker_part(index: int, stream: str, part: str, is_last: bool) -> str:
    record = {"log": part + "\n" * is_last, "stream": stream, "time": time(index)}
    return json.dumps(record, separators=(",", ":"))


def from_docker_parts(text: str) -> str:
    return "".join(it["log"] for it in documents(text) if it["stream"] == "stderr")


def cri_part(index: int, stream: str, part: str, is_last: bool) -> str:
    return f"{time(index)} {stream} {'F' if is_last else 'P'} {part}"


def from_cri_parts(text: str) -> str:
    records = [line.split(" ", 3) for line in text.splitlines()]
    return "".join(it[3] + {"F": "\n", "P": ""}[it[2]] for it in records if it[1] == "stderr")


def export(fields: dict[str, str]) -> str:
    """An entry of journald's export format. The bytes of a length need not be UTF-8."""
    entry = b""
    for name, value in ((name.encode(), value.encode()) for name, value in fields.items()):
        between = b"\n" + struct.pack("<Q", len(value)) if b"\n" in value else b"="
        entry += name + between + value + b"\n"
    return entry.decode(errors="surrogateescape")


def from_export(text: str) -> str:
    rest, log = text.encode(errors="surrogateescape"), b""
    while rest := rest.lstrip(b"\n"):
        line, rest = rest.split(b"\n", 1)
        name, equals, value = line.partition(b"=")
        assert re.fullmatch(b"[A-Z_]+", name), line
        if not equals:
            end = 8 + struct.unpack("<Q", rest[:8])[0]
            value, rest = rest[8:end], rest[end:]
            assert rest.startswith(b"\n")
        if name == b"MESSAGE":
            log += value + b"\n"
    return log.decode()


def events(log: str) -> list[dict[str, object]]:
    tags = [{"key": "pid", "value": "7"}, {"key": "zone", "value": "a"}]
    return [{"n": index, "m": line, "tags": tags} for index, line in enumerate(log.splitlines())]


def from_events(records: list[dict[str, str]]) -> str:
    return "".join(record["m"] + "\n" for record in records)


HEADER = "Jan 31 23:59:59 host app[7]: "

ENVELOPES: dict[str, tuple[Step, Step]] = {
    "docker": (each_line(docker), from_lines(lambda line: json.loads(line)["log"][:-1])),
    "journald": (
        each_line(lambda *pair: json.dumps(journald(*pair))),
        from_lines(lambda line: json.loads(line)["MESSAGE"]),
    ),
    "journald-pretty": (
        each_line(lambda *pair: json.dumps(journald(*pair), indent=4)),
        lambda text: "".join(record["MESSAGE"] + "\n" for record in documents(text)),
    ),
    "journald-bytes": (each_line(journald_bytes), from_lines(from_journald_bytes)),
    "journald-bytes-lines": (lambda log: journald_bytes(0, log) + "\n", from_journald_bytes),
    "odd-keys": (each_line(odd_keys), from_lines(lambda line: json.loads(line)["said"])),
    "json-in-docker": (
        each_line(lambda index, line: docker(index, odd_keys(index, line))),
        from_lines(lambda line: json.loads(json.loads(line)["log"])["said"]),
    ),
    "json-behind-prefix": (
        each_line(lambda index, line: f"web-1  | {time(index)} " + json.dumps({"msg": line})),
        from_lines(lambda line: json.loads(line[line.index("{") :])["msg"]),
    ),
    "json-string": (
        lambda log: json.dumps({"level": "error", "msg": "it failed", "stack": log}) + "\n",
        lambda text: json.loads(text)["stack"],
    ),
    "json-document": (
        lambda log: json.dumps({"failures": [{"failure": log, "type": ""}]}, indent=2),
        lambda text: json.loads(text)["failures"][0]["failure"],
    ),
    "json-list": (
        lambda log: json.dumps({"backtrace": log.splitlines()}, indent=2),
        lambda text: "".join(line + "\n" for line in json.loads(text)["backtrace"]),
    ),
    "json-array": (
        lambda log: "[\n" + ",\n".join(json.dumps({"m": it}) for it in log.splitlines()) + "\n]\n",
        lambda text: "".join(record["m"] + "\n" for record in json.loads(text)),
    ),
    "json-one-line": (
        lambda log: json.dumps(events(log)),
        lambda text: from_events(json.loads(text)),
    ),
    "json-one-line-nested": (
        lambda log: json.dumps({"page": {"events": events(log)}, "next": "f/1"}) + "\n",
        lambda text: from_events(json.loads(text)["page"]["events"]),
    ),
    "json-back-to-back": (
        lambda log: "".join(map(json.dumps, events(log))) + "\n",
        lambda text: from_events(json.loads("[" + text.replace('}{"n"', '},{"n"') + "]")),
    ),
    "docker-parts": (in_parts(docker_part), from_docker_parts),
    "cri-parts": (in_parts(cri_part), from_cri_parts),
    "json-in-cri-parts": (
        lambda log: in_parts(cri_part)(json.dumps({"level": "error", "stack": log})),
        lambda text: json.loads(from_cri_parts(text))["stack"],
    ),
    "journald-export": (each_line(lambda *pair: export(journald(*pair))), from_export),
    "journald-export-lines": (lambda log: export(journald(0, log[:-1])) + "\n", from_export),
    "xml-after-comment": bare_xml("<!-- nightly\n  run -->\n<results>\n"),
    "xml-after-empty-line": bare_xml("\n<results>"),
    "xml-after-doctype": bare_xml('<!DOCTYPE results [\n<!ENTITY a "b">\n]>\n<results>'),
    "xml-long-tag": bare_xml('<results\n  run="7">\n'),
    "xml-text": (
        lambda log: xml(f"<system-out>{escape(log)}</system-out>"),
        lambda text: element(text).text or "",
    ),
    "xml-attribute": (
        lambda log: xml(f'<failure message={quoteattr(log)} type=""/>'),
        lambda text: element(text).attrib["message"],
    ),
    "xml-cdata": (
        lambda log: xml(f"<failure><![CDATA[{log}]]></failure>"),
        lambda text: element(text).text or "",
    ),
    "xml-records": (
        lambda log: xml(each_line(lambda n, line: f'<l at="{time(n)}">{escape(line)}</l>')(log)),
        lambda text: "".join((it.text or "") + "\n" for it in ElementTree.fromstring(text)),
    ),
    "csv": (rows(csv.QUOTE_ALL), lambda text: column(text, "\n")),
    "csv-minimal": (rows(csv.QUOTE_MINIMAL), lambda text: column(text, "\n")),
    "csv-untitled": (rows(csv.QUOTE_MINIMAL, ""), lambda text: column(text, "\n", 0)),
    "csv-free-titles": (
        rows(csv.QUOTE_MINIMAL, "Test Name,Message (raw),Host\n"),
        lambda text: column(text, "\n"),
    ),
    "csv-lines": (
        lambda log: table([["time", "text", "origin"], [time(0), log, "web"]], csv.QUOTE_MINIMAL),
        lambda text: column(text, ""),
    ),
    "logfmt": (each_line(logfmt), from_lines(from_logfmt)),
    "fields": (
        each_line(lambda index, line: f"{line} host=a n={index}"),
        from_lines(lambda line: line[: line.rindex(" host=a n=")]),
    ),
    "syslog": (
        lambda log: HEADER + log.replace("\n", "#012").replace("\t", "#011") + "\n",
        lambda text: text[len(HEADER) : -1].replace("#012", "\n").replace("#011", "\t"),
    ),
    "carriage-returns": (
        lambda log: log.replace("\n", "\r"),
        lambda text: text.replace("\n", "<LF>").replace("\r", "\n"),
    ),
}

if sys.argv[1] == "list":
    print(*ENVELOPES)
else:
    step = ENVELOPES[sys.argv[2]][sys.argv[1] == "unwrap"]
    given = sys.stdin.buffer.read().decode(errors="surrogateescape")
    sys.stdout.buffer.write(step(given).encode(errors="surrogateescape"))
