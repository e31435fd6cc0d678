//! `--jit-map`: perf maps and jitdumps.

use std::fs;
use std::process::Command;

use bstr::ByteSlice;

use crate::support::{
    Output, assert_resolves, folder_with, path_in, read, symbolize, testdata, tool,
};

const SCRIPT: &str = "fail_calls_kill check_calls_fail parse_calls_check load_calls_parse \
    work_calls_load run_calls_work";

/// A jitdump, written as Linux's `jitdump.h` lays it out.
struct Dump {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Dump {
    fn new(is_big_endian: bool) -> Self {
        let mut dump = Self { bytes: Vec::new(), is_big_endian };
        dump.bytes = [dump.numbers(4, &[0x4a69_5444, 1, 40, 62, 0, 7]), vec![0; 16]].concat();
        dump
    }

    fn numbers(&self, width: usize, numbers: &[u64]) -> Vec<u8> {
        let bytes = |number: &u64| {
            if self.is_big_endian {
                number.to_be_bytes()[8 - width..].to_vec()
            } else {
                number.to_le_bytes()[..width].to_vec()
            }
        };
        numbers.iter().flat_map(bytes).collect()
    }

    fn record(mut self, kind: u64, body: &[u8]) -> Self {
        let header = self.numbers(4, &[kind, 16 + body.len() as u64, 0, 0]);
        self.bytes.extend([&header, body].concat());
        self
    }

    /// Loads 32 bytes of code. Each line is an offset, a number and a file.
    fn load(mut self, start: u64, name: &str, lines: &[(u64, u64, &[u8])]) -> Self {
        if !lines.is_empty() {
            let mut body = self.numbers(8, &[start, lines.len() as u64]);
            for &(offset, line, file) in lines {
                body.extend(self.numbers(8, &[start + offset]));
                body.extend([&self.numbers(4, &[line, 3]), file, b"\0"].concat());
            }
            self = self.record(2, &body);
        }
        let fields = self.numbers(8, &[0, start, start, 32, 0]);
        self.record(0, &[&fields, name.as_bytes(), &[0; 33]].concat())
    }

    fn move_code(self, from: u64, to: u64) -> Self {
        let body = self.numbers(8, &[0, to, from, to, 32, 0]);
        self.record(1, &body)
    }
}

fn with_map(map: impl AsRef<[u8]>, flags: &[&str], log: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, map).unwrap();
    symbolize([&["--jit-map", file.path().to_str().unwrap()], flags].concat(), log)
}

/// What is added to the return address `address`.
fn added(map: impl AsRef<[u8]>, address: u64) -> String {
    let frame = format!("[{address:#x}]");
    with_map(map, &[], &frame).text().strip_prefix(&frame).unwrap().to_owned()
}

#[test]
fn a_jvms_perf_map_names_compiled_frames() {
    let output = symbolize(
        ["--jit-map", "jvm/perf.map"],
        read("jvm/logs/backtrace.log").replace("/usr/", "/no/"),
    );
    let in_no_module = output.text().lines().filter(|line| line.starts_with('['));
    let names: Vec<_> = in_no_module.map(|line| line.split_once(" in ").unwrap().1).collect();
    let expected = ["enter", "check", "parse", "read(int", "String", "run", "Interpreter", "Stub"];
    assert_eq!(names.len(), expected.len());
    assert!(names.iter().zip(expected).all(|(name, part)| name.contains(part)), "{names:?}");
}

#[test]
fn nodes_jitdump_gives_lines_and_its_perf_map_none() {
    let log = read("jit/intact/backtrace.log");
    let (dump, map) = (["--jit-map", "jit/intact/jit.dump"], ["--jit-map", "jit/intact/perf.map"]);
    let text = assert_resolves("jit", &dump, &log, SCRIPT);
    assert!(text.contains("] in JS:*check /src/jit/script.js:13:3\n"), "{text}");
    assert_eq!(assert_resolves("jit", &[map, dump].concat(), &log, SCRIPT), text);
    let text = assert_resolves("jit", &[&map[..], &["--path-map", "/src=/b"]].concat(), &log, "");
    assert!(text.contains("] in JS:*check /b/jit/script.js\n"), "{text}");
}

#[test]
fn overwritten_paths_cost_at_most_their_lines() {
    let stock = ["--jit-map", "jit/stock/jit.dump"];
    let text = assert_resolves("jit", &stock, &read("jit/stock/backtrace.log"), "");
    assert_eq!(text.matches(" /src/jit/script.js\n").count(), 6, "{text}");

    let (intact, log) =
        (fs::read(testdata("jit/intact/jit.dump")).unwrap(), read("jit/intact/backtrace.log"));
    let damaged = intact.replace("/src/jit/script.js\0", "Cab\0\0\0\0\0garbage!js\0");
    assert_ne!(damaged, intact);
    assert_eq!(with_map(&damaged, &[], &log).text(), with_map(&intact, &[], &log).text());
    let twins = damaged.replace("run /src/jit/", "run /src/jot/");
    assert!(!with_map(twins, &[], &log).text().contains(".js:"));
}

#[test]
fn a_return_address_is_looked_up_at_minus_one() {
    let map = "20020 20 next\r\n0x20000 0x20 _Z3onev\r\nnot an entry\r\n";
    assert_eq!(added(map, 0x20020), " in one()");
    assert_eq!(added(map, 0x20000), "");
    assert_eq!(with_map(map, &["--pc-type", "calls"], "[0x20020]").text(), "[0x20020] in next");
    let output = with_map(map, &["--pattern", "ip (?<address>.{5})"], "ip 20020 ip 20020");
    assert_eq!(output.text(), "ip 20020 in next ip 20020 in one()");
}

#[test]
fn moved_code_keeps_its_lines_in_either_byte_order() {
    for is_big_endian in [false, true] {
        let dump = Dump::new(is_big_endian).load(0x20000, "f", &[(0, 4, b"a.c"), (8, 5, b"\xff")]);
        let dump =
            dump.record(4, b"unwind").move_code(0x20000, 0x30000).move_code(0x30000, 0x40000);
        for start in [0x20000, 0x30000, 0x40000] {
            assert_eq!(added(&dump.bytes, start + 8), " in f a.c:4");
            assert_eq!(added(&dump.bytes, start + 9), " in f a.c:5");
        }
    }
}

#[test]
fn a_reused_address_gets_only_what_is_certain() {
    let first = || Dump::new(false).load(0x20000, "f", &[(0, 4, b"a.c")]);
    assert_eq!(added(first().load(0x20000, "f", &[(0, 9, b"a.c")]).bytes, 0x20001), " in f");
    let dump = first().load(0x20010, "g", &[]).bytes;
    for map in [&dump[..], b"20000 20 f\n20010 20 g\n"] {
        assert!(added(map, 0x20010).starts_with(" in f"));
        assert_eq!(added(map, 0x20021), " in g");
        let output = with_map(map, &[], "a(+0x1) [0x50001]\n[0x20011]\n");
        assert!(output.text().ends_with("[0x20011]\n"));
        assert!(output.stderr.contains("held both g and f"), "{}", output.stderr);
    }
}

#[test]
fn a_compiled_java_frame_picks_its_own_method() {
    let frame = "J 1 c1 a.Cls.run(Z)V (21 bytes) @ 0x0000000000020008 [0x0000000000020000+0x8]";
    let other = || Dump::new(false).load(0x20000, "void a.Cls.stop()", &[(0, 2, b"Cls.java")]);
    let output = with_map(other().bytes, &[], frame);
    assert!(output.text() == frame && output.stderr.contains("other code"), "{}", output.stderr);

    let dump =
        other().load(0x20000, "La/Cls;run(Z)V", &[(0, 7, b"Cls.java"), (8, 8, b"\xff")]).bytes;
    let resolved = format!("{frame} at Cls.java:7");
    assert_eq!(with_map(&dump, &[], frame).text(), resolved);
    assert_eq!(with_map(&dump, &[], &resolved).text(), resolved);
}

#[test]
fn a_harmony_frame_takes_the_line_of_its_own_method() {
    let dump = Dump::new(false).load(0x20000, "void a.Cls.run(int)", &[(0, 7, b"Cls.java")]).bytes;
    let output =
        with_map(dump, &[], "\tat a/Cls.get()I (ip=0x20008)\n\tat a/Cls.run(I)V (ip=0x20008)\n");
    let inlined = "\tat a/Cls.get()I (ip=0x20008) in void a.Cls.run(int) Cls.java:7\n";
    assert_eq!(output.text(), format!("{inlined}\tat a/Cls.run(I)V (Cls.java:7)\n"));
}

#[test]
fn a_damaged_map_loses_no_text() {
    let (intact, log) =
        (fs::read(testdata("jit/intact/jit.dump")).unwrap(), read("jit/intact/backtrace.log"));
    assert_eq!(with_map(&intact[..intact.len() / 2], &[], &log).text().matches(" in ").count(), 3);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..60 {
        let mut bytes = intact.clone();
        (0..20).for_each(|_| bytes[random.usize(40..intact.len())] = random.u8(..));
        let output = with_map(bytes, &[], &log);
        assert!(output.text().lines().map(|line| line.split(' ').next().unwrap()).eq(log.lines()));
    }
    assert_eq!(added("20000 20 a\x1b[2Jb\n", 0x20001), r" in a\u{1b}[2Jb");
    assert_eq!(added("", 0x20001), "");
}

#[test]
fn a_file_that_is_no_map_is_refused() {
    for (path, fault) in [("jit/script.js", "it is neither"), ("jit", "folder"), ("none", "none")] {
        let output = symbolize(["--jit-map", path], "");
        assert!(output.code == Some(2) && output.stderr.contains(fault), "{}", output.stderr);
    }
}

#[test]
#[ignore = "needs node and gdb"]
fn a_real_node_dump_resolves() {
    let folder = folder_with(&[("jit/script.js", "script.js")]);
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-q", "-batch", "-iex", "set debuginfod enabled off", "-x"]);
    gdb.arg(testdata("jit/walk.gdb")).args(["--args", "node", "--perf-prof"]);
    gdb.args(["--allow-natives-syntax", "--no-turbo-inlining", "script.js"]);
    let output = tool(gdb.current_dir(folder.path()), "");
    let frames = output.text().lines().filter(|line| line.starts_with("[0x"));
    let log: String = frames.flat_map(|line| [line, "\n"]).collect();
    let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    let dump = names.find(|name| name.as_encoded_bytes().ends_with(b".dump")).unwrap();
    let arguments = ["--jit-map", &path_in(&folder, dump.to_str().unwrap())];
    // The script's top level follows, at a line that has no marker.
    let innermost: String = log.split_inclusive('\n').take(12).collect();
    assert_resolves("jit", &arguments, &innermost, SCRIPT);
}
