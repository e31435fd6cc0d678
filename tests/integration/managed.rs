//! HotSpot's and Harmony's frames resolve in binaries, class files and jars.

use std::fs;
use std::process::Command;

use crate::support::{
    self, assert_resolves, folder_with, path_in, read, symbolize, symbolize_json, testdata, tool,
};

const NATIVE: &str = "require_calls_fail<verify_calls_require decode_calls_verify \
    unpack_calls_decode dispatch_calls_unpack enter_calls_dispatch";
const JAVA: &str = "check_calls_enter parse_calls_check read_size_calls_parse \
    read_name_calls_read_size run_calls_read main_calls_run";
const LIBRARY: &str = "jvm/libdemo.so";
const READER: &str = "jvm/classes/demo/store/Reader.class";
const READ: &str = "j  demo.store.Reader.read(I)V+20";

/// Without the paths of a JDK that this machine may have.
fn log(name: &str) -> String {
    read(&format!("jvm/logs/{name}.log")).replace("/usr/lib/jvm/", "/no/jvm/")
}

fn whole_report() -> String {
    format!("fail_faults {NATIVE} {JAVA} {JAVA}")
}

fn java_frames(frames: &[&str]) -> String {
    format!(
        "Java frames: (J=compiled Java code, j=interpreted, Vv=VM code)\n{}\n",
        frames.join("\n")
    )
}

/// Asserts that the last of `frames` stays, for `reason`. Returns the messages.
#[track_caller]
fn assert_left(arguments: &[&str], frames: &[&str], reason: &str) -> String {
    let log = java_frames(frames);
    let traces = symbolize_json(arguments, &log).json();
    assert_eq!(traces[0]["frames"][frames.len() - 1]["reason"], reason, "{frames:?}");
    let output = symbolize(arguments, &log);
    assert_eq!(output.text().lines().last(), frames.last().copied());
    output.stderr
}

#[test]
fn a_report_resolves_with_a_jar_or_a_folder() {
    for classes in ["jvm/demo.jar", "jvm/classes"] {
        let arguments = [LIBRARY, classes];
        let text = assert_resolves("jvm", &arguments, &log("hs_err-interpreted"), &whole_report());
        assert!(text.contains("j  demo.jni.Bridge.enter(Z)V+0 (Native Method)\n"), "{text}");
        assert!(text.contains("+0x1247]  Java_demo_jni_Bridge_enter+0xc  (/src/"), "{text}");
        let mixed = whole_report().replace("parse_calls_check", "");
        assert_resolves("jvm", &arguments, &log("hs_err-mixed"), &mixed);
    }
}

#[test]
fn only_frames_change() {
    let others = |text: &str| -> Vec<String> {
        let is_frame =
            |line: &str| ["C  [", "V  [", "j  ", "# C  ["].iter().any(|t| line.starts_with(t));
        text.lines().filter(|line| !is_frame(line)).map(String::from).collect()
    };
    let report = log("hs_err-mixed");
    assert_eq!(others(symbolize([LIBRARY, "jvm/demo.jar"], &report).text()), others(&report));
    let prose = "C  0x00007fc3f65771bc\nj  is the index.of(the)row\nv  ~ 3\nEND.\n\tat a.B.c(B.java:3) 0x1\n";
    let output = symbolize_json(&[LIBRARY, "jvm/demo.jar"], prose);
    assert_eq!((output.text(), output.stderr.as_str()), ("", ""));
}

#[test]
fn prefixes_colours_and_line_endings_change_nothing() {
    let report = log("hs_err-interpreted");
    let dress = |(line, at): (&str, u32)| {
        format!("2026-01-31T23:{:02}:{:02}Z 12: \x1b[1m{line}\x1b[0m\r\n", at / 60, at % 60)
    };
    let dressed: String = report.lines().zip(0..).map(dress).collect();
    assert_resolves("jvm", &[LIBRARY, "jvm/demo.jar"], &dressed, &whole_report());
}

#[test]
fn the_headline_is_the_crash_and_the_problematic_frame_is_exact() {
    let traces = symbolize_json(&[LIBRARY], log("hs_err-interpreted")).json();
    assert_eq!(traces[0]["crash"]["kind"], "SIGSEGV");
    assert_eq!(traces[0]["crash"]["role"], "fault");
    let fault = support::expected_places("jvm", "fail_faults");
    let output = symbolize([LIBRARY], log("console"));
    assert_eq!(support::places_in_text("jvm", output.text()), fault);
}

#[test]
fn an_internal_error_has_only_return_addresses() {
    let report = "#  Internal Error (a.cpp:3), pid=7, tid=8\n\n\
        Native frames: (J=compiled Java code, j=interpreted, Vv=VM code, C=native code)\n\
        C  [libdemo.so+0x1205]\n";
    assert_resolves("jvm", &[LIBRARY], report, "decode_calls_verify");
}

#[test]
fn the_problematic_frame_follows_the_verdict_on_its_trace() {
    let stale = log("hs_err-interpreted").replace("Bridge_enter+0xc", "Bridge_enter+0xd");
    let output = symbolize([LIBRARY], stale);
    assert!(!output.text().contains("demo.c"), "{}", output.text());
    assert!(output.stderr.contains("is not the build that ran"), "{}", output.stderr);
}

#[test]
fn the_library_is_found_by_the_map_below_the_frames() {
    let folder = folder_with(&[(LIBRARY, "ci/build/run/libdemo.so")]);
    let arguments = ["--sysroot", &path_in(&folder, "")];
    assert_resolves("jvm", &arguments, &log("hs_err-mixed"), &format!("fail_faults {NATIVE}"));
}

#[test]
fn copies_of_a_class_must_agree() {
    let frames = java_frames(&[READ]);
    assert_resolves("jvm", &["jvm/classes", "jvm/demo.jar"], &frames, "read_size_calls_parse");
    let told = assert_left(&["jvm/demo.jar", "jvm/nolines"], &[READ], "ambiguous");
    assert!(told.contains("demo.jar") && told.contains("nolines"), "{told}");
}

#[test]
fn a_class_of_another_build_is_refused() {
    let callee = "j  demo.store.Reader$Header.parse(Z)V+9";
    for frame in ["read(J)V+20", "read(I)V+21", "read(I)V+2000", "read(I)V+0"] {
        let frame = format!("j  demo.store.Reader.{frame}");
        let told = assert_left(&["jvm/demo.jar"], &[callee, &frame], "wrong_build");
        assert!(told.contains("pass the build that ran"), "{told}");
    }
}

#[test]
fn one_frame_that_does_not_fit_refutes_its_class() {
    let frames =
        [READ, "j  demo.store.Reader.read(Ljava/lang/String;)V+14", "j  demo.app.Main.run(Z)V+18"];
    assert_resolves("jvm", &["jvm/demo.jar"], &java_frames(&frames), "run_calls_read");
}

#[test]
fn a_frame_that_entered_the_vm_need_not_be_at_a_call() {
    let frames = java_frames(&["v  ~StubRoutines::call_stub", "j  demo.store.Reader.read(I)V+16"]);
    assert_resolves("jvm", &["jvm/demo.jar"], &frames, "read_size_calls_parse");
}

#[test]
fn a_class_that_is_missing_or_has_no_lines_gets_a_message() {
    assert!(assert_left(&["jvm/nolines"], &[READ], "no_symbol").contains("compile it with -g"));
    let namesake = "j  other.Reader.read(I)V+20";
    assert!(assert_left(&["jvm/classes"], &[namesake], "not_found").contains("pass the jars"));
    let jdk = "j  java.lang.Thread.run()V+11 java.base@17.0.2";
    assert_eq!(assert_left(&["jvm/classes"], &[jdk], "not_found"), "");
}

#[test]
fn a_damaged_class_or_jar_costs_only_its_frames() {
    let mut random = fastrand::Rng::with_seed(5);
    for (source, name) in [(READER, "demo/store/Reader.class"), ("jvm/demo.jar", "demo.jar")] {
        let folder = folder_with(&[(source, name)]);
        let intact = fs::read(testdata(source)).unwrap();
        for _ in 0..60 {
            let mut bytes = intact.clone();
            bytes[random.usize(..intact.len())] = random.u8(..);
            fs::write(path_in(&folder, name), bytes).unwrap();
            let output = symbolize([path_in(&folder, "")], java_frames(&[READ]));
            assert!(output.code == Some(0) && output.text().contains(READ), "{}", output.stderr);
        }
    }
    let folder = folder_with(&[("jvm/demo.c", "demo/store/Reader.class")]);
    assert_left(&[&path_in(&folder, "")], &[READ], "unreadable");
}

#[test]
fn harmony_threads_resolve_in_a_binary_and_a_map() {
    let (arguments, chain) =
        ([LIBRARY, "--jit-map", "jvm/perf.map"], format!("fail_calls_report {NATIVE}"));
    let text = assert_resolves("jvm", &arguments, &log("harmony-threads"), &chain);
    let inlined = "inlined()V in void demo.store.Reader.read(int)\ndemo/store/Reader.read(I)V\n";
    assert!(text.contains(inlined), "{text}");
    assert_eq!(symbolize_json(&arguments, log("harmony-threads")).json().len(), 1);
}

#[test]
fn harmony_exceptions_resolve_in_a_map() {
    let arguments = ["--jit-map", "jvm/perf.map"];
    let text = assert_resolves("jvm", &arguments, &log("harmony-at"), "run_calls_read");
    assert_eq!(text.matches(") in void demo.store.Reader").count(), 4, "{text}");
    assert!(text.contains("Bridge.enter(Z)V (Native Method)\n") && text.ends_with("(Main.java)\n"));
}

#[test]
#[ignore = "needs a JDK"]
fn a_real_jvm_with_a_stripped_library_resolves() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(folder.path());
        command
    };
    let sources = ["app/Main", "jni/Bridge", "store/Reader"];
    let sources = sources.map(|name| testdata(&format!("jvm/src/demo/{name}.java")));
    tool(in_folder("javac", "-d classes").args(sources), "");
    let flags = "-O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -shared -fPIC";
    tool(in_folder("cc", flags).arg(testdata("jvm/demo.c")).args(["-o", "libdemo.so.debug"]), "");
    tool(&mut in_folder("strip", "libdemo.so.debug -o libdemo.so"), "");
    let java = "-Xmx32m -XX:-UsePerfData -XX:+PreserveFramePointer -XX:-CreateCoredumpOnCrash \
        -XX:CompileCommand=quiet -cp classes -Djava.library.path=.";
    let (library, classes) = (path_in(&folder, "libdemo.so.debug"), path_in(&folder, "classes"));

    let crash = format!("{java} -Xint -XX:ErrorFile=hs_err.log demo.app.Main");
    support::run(&mut in_folder("java", &crash), "");
    let report = fs::read_to_string(path_in(&folder, "hs_err.log")).unwrap();
    assert_resolves("jvm", &[&library, &classes], &report, &whole_report());

    let trace = format!(
        "{java} -Xcomp -XX:TieredStopAtLevel=1 -XX:CompileCommand=dontinline,demo.*::* \
        -XX:CompileCommand=compileonly,demo.store.*::* -XX:+UnlockDiagnosticVMOptions \
        -XX:+DumpPerfMapAtExit demo.app.Main trace"
    );
    let child = in_folder("java", &trace).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let map = tempfile::TempPath::try_from_path(format!("/tmp/perf-{}.map", child.id())).unwrap();
    let log = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let arguments = [&library, "--jit-map", map.to_str().unwrap()];
    let text = assert_resolves("jvm", &arguments, &log, &format!("fail_calls_report {NATIVE}"));
    let mut lines = text.lines();
    for method in ["Header.check(boolean)", "Header.parse(boolean)", "read(int)", "lang.String)"] {
        assert!(lines.any(|line| line.ends_with(method)), "{method}:\n{text}");
    }
}

/// The JDK's own classes have the switches and wide instructions that the fixtures lack.
#[test]
#[ignore = "needs a JDK"]
fn every_instruction_has_the_line_that_javap_shows() {
    let javap = tool(Command::new("sh").args(["-c", "command -v javap"]), "");
    let javap = fs::canonicalize(javap.text().trim()).unwrap();
    let jmods = javap.ancestors().nth(2).unwrap().join("jmods");
    let item =
        r"(?m)^  \S.*?([\w$]+)\(.*\n +descriptor: (\S+)|^ +(\d+): [a-z]\w+|^ +line (\d+): (\d+)";
    let item = regex::Regex::new(item).unwrap();
    for class in ["java.util.regex.Pattern", "java.math.BigDecimal", "java.util.GregorianCalendar"]
    {
        let listing = tool(Command::new("javap").args(["-c", "-l", "-p", "-s", class]), "");
        let (mut log, mut expected) = (java_frames(&[]), Vec::new());
        // A class's initializer has no parentheses, and so matches no method.
        for method in listing.text().split("\n\n").filter(|method| !method.contains("static {}")) {
            let items: Vec<_> = item.captures_iter(method).collect();
            let number =
                |item: &regex::Captures<'_>, group| item.get(group)?.as_str().parse::<u32>().ok();
            let lines: Vec<_> =
                items.iter().filter_map(|i| number(i, 5).zip(number(i, 4))).collect();
            for index in items.iter().filter_map(|item| number(item, 3)) {
                let is_constructor = class.ends_with(&format!(".{}", &items[0][1]));
                let name = if is_constructor { "<init>" } else { &items[0][1] };
                log += &format!("v  ~stub\nj  {class}.{name}{}+{index}\n", &items[0][2]);
                let nearest = lines.iter().filter(|(start, _)| *start <= index).max().unwrap();
                expected.push(nearest.1.to_string());
            }
        }
        let output = symbolize([&jmods], log);
        let shown = output.text().lines().filter_map(|line| line.split_once(".java:"));
        assert!(expected.len() > 1000);
        assert!(shown.map(|(_, line)| line).eq(&expected), "{class}: {}", output.stderr);
    }
}
