//! An answer needs evidence that its file is the one that ran, and says what that was.

mod adjustments;
mod clues;
mod finding;
mod messages;
mod producers;

use serde_json::Value;

use crate::support::{Workshop, expected_places, places_in_json, read, symbolize, symbolize_json};

const BUILD: &str = "matrix/gcc-O2-pie";

fn field(frames: &[Value], name: &str) -> Vec<String> {
    let mut values: Vec<_> =
        frames.iter().map(|it| it[name].as_str().unwrap_or("null").to_owned()).collect();
    values.dedup();
    values
}

#[test]
fn json_says_what_verified_each_frame() {
    let by = |operand: &str, log: &str, module| {
        let output = symbolize_json(&[operand], log);
        (
            field(&output.frames_in(module), "verified_by").join(" "),
            output.stderr.contains("used unverified"),
        )
    };
    assert_eq!(
        by("sanitizers/clang", &read("sanitizers/clang/uaf.offline.log"), "uaf"),
        ("build_id".into(), false)
    );
    assert_eq!(by(BUILD, &read(&format!("{BUILD}/symbols.log")), "app"), ("code".into(), false));
    assert_eq!(
        by("producers/pie/crash", &read("producers/logs/dmesg-pie.log"), "crash"),
        ("code".into(), false)
    );
    assert_eq!(
        by("producers/pie/crash", &read("producers/logs/dmesg-pie-old.log"), "crash"),
        ("null".into(), true)
    );
    let workshop = Workshop::with(BUILD);
    workshop.shell("objcopy --only-keep-debug libwork.so libwork.so.debug");
    let debug_file = workshop.path("libwork.so.debug");
    assert_eq!(
        by(debug_file.to_str().unwrap(), &read(&format!("{BUILD}/symbols.log")), "libwork.so"),
        ("code".into(), false)
    );
}

#[test]
fn a_kernels_fault_line_is_checked_by_its_code_and_its_mappings_size() {
    let reason = |log: String| {
        symbolize_json(&["producers/pie/crash"], log).json()[0]["frames"][0]["reason"].clone()
    };
    let (new, old) =
        (read("producers/logs/dmesg-pie.log"), read("producers/logs/dmesg-pie-old.log"));
    assert_eq!(reason(new.replace("[1192,", "[1190,")), "wrong_build");
    assert_eq!(reason(old.replace("+1000]", "+2000]")), "wrong_build");
    // A debugger's breakpoint changes one byte.
    assert_eq!(reason(new.replace("c3 48 83 ec", "c3 cc 83 ec")), Value::Null);
}

/// The frames of a real trace in this machine's libc, and a line for an exact address in its libm.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn on_this_system(workshop: &Workshop) -> (String, String) {
    let log = workshop.shell("cc -g chain.c report.c -o app; ./app").stderr;
    let libc: String =
        log.split_inclusive('\n').filter(|line| line.contains("libc.so.6")).collect();
    let libm = libc.split('(').next().unwrap().replace("libc.so", "libm.so");
    // It is the function's second instruction, since a signal trampoline is aligned as its first is.
    let script =
        format!("objdump -d --disassemble=fesetenv {libm} | grep '^ .*:' | sed -n '2s/:.*//p'");
    let at = u64::from_str_radix(workshop.shell(&script).text().trim(), 16).unwrap();
    (libc, format!("{libm}(+{at:#x})[{:#x}]\n", 0x7f00_0000_0000 + at))
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn this_machines_libraries_answer_only_with_a_clue_and_while_none_is_refuted() {
    let (libc, libm) = on_this_system(&Workshop::with("trust"));
    let row = |line: &str, number: usize, step: u64| {
        let (module, rest) = line.split_once("(+0x").unwrap();
        let offset = u64::from_str_radix(rest.split(')').next().unwrap(), 16).unwrap() - step;
        format!("    #{number} {:#x}  ({module}+{offset:#x})\n", 0x7f00_0000_0000 + offset)
    };
    let headline =
        "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x0 (pc 0x1 bp 0x0 sp 0x0 T0)\n";
    let fault = format!("{headline}{}", row(&libm, 0, 0));
    let caller = |step| row(libc.lines().next().unwrap(), 1, step);
    let last = |log: String, flags: &[&str]| {
        symbolize_json(flags, log).frames_in("libm.so.6").pop().unwrap()
    };

    assert_eq!(last(fault.clone(), &[])["reason"], "unverified");
    assert_eq!(last(fault.clone(), &["--no-verify"])["reason"], Value::Null);
    assert_eq!(last(format!("{fault}{}", caller(1)), &[])["reason"], Value::Null);
    let foreign = format!("{fault}{}{}", caller(2), caller(3).replace("#1", "#2"));
    assert_eq!(last(foreign.clone(), &[])["reason"], "unverified");
    assert_eq!(last(format!("{foreign}\n{fault}{}", caller(1)), &[])["reason"], "unverified");
    // Once the user gives the file, it is theirs to vouch for.
    let given = libm.split('(').next().unwrap();
    assert_eq!(last(foreign, &[given])["reason"], Value::Null);
}

#[test]
fn a_call_that_cannot_lead_to_the_frame_above_refutes_a_rebuild() {
    let workshop = Workshop::with("trust");
    workshop.shell("cc -g chain.c report.c -o app; ./app 2>log");
    workshop.assert_resolves("log", "inner middle outer main");
    // An unwinder that follows frame pointers may skip a frame, and that refutes nothing.
    workshop.assert_resolves("<(sed 3d log)", "inner outer main");
    let output = workshop.shell("cc -g -DADDED chain.c report.c -o app; symbolize log");
    assert!(!output.text().contains("chain.c"), "{}", output.text());
    assert!(output.stderr.contains("the call to middle cannot lead to added"), "{}", output.stderr);
}

#[test]
#[ignore = "needs gcc's AddressSanitizer"]
fn a_callers_call_checks_a_library_that_has_only_the_faulting_frame() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "echo 'void first_byte(int *); void a(void) { first_byte(0); } int main(void) { a(); }' >m.c
        gcc -g -shared -fPIC faulty.c -o libfaulty.so; gcc -g -fsanitize=address m.c $PWD/libfaulty.so -o app
        ! ASAN_OPTIONS=symbolize=0 ./app 2>log",
    );
    let frame = || workshop.shell("symbolize log --format json").frames_in("libfaulty.so");
    assert_eq!(field(&frame(), "verified_by"), ["code"]);
    workshop.assert_resolves("log", "faulty");
    workshop.shell("gcc -g -DADDED -shared -fPIC faulty.c -o libfaulty.so");
    assert_eq!(field(&frame(), "reason"), ["wrong_build"]);
}

#[test]
fn one_call_does_not_carry_an_earlier_load_address_over() {
    let log = read(&format!("{BUILD}/iree-2026.log"));
    let (program, library): (Vec<_>, Vec<_>) =
        log.split_inclusive('\n').skip(1).partition(|it| it.contains(" app "));
    let title = "x.c:1: UNKNOWN; stack:\n";
    let earlier = format!("{title}{}{}", library[1..5].concat(), program.concat());
    let last = |later: &str| {
        symbolize_json(&[BUILD], format!("{earlier}{title}{later}")).json().pop().unwrap()
    };
    assert_eq!(last(library[0])["frames"][0]["reason"], "unknown_base");
    // The program's frames show that this is the same run.
    let same_run = last(&format!("{}{}", library[0], program[1..].concat()));
    assert_eq!(places_in_json("matrix", &[same_run])[0], expected_places("matrix", "fail")[0]);
}

#[test]
fn a_short_trace_of_another_run_does_not_follow_an_earlier_choice_of_build() {
    let workshop = Workshop::with("trust");
    workshop.shell(
        "mkdir one two; cc -g chain.c report.c -o one/app; cc -g -DADDED chain.c report.c -o two/app
        { one/app; echo; two/app 2>&1 | sed -n 3p; } 2>&1 | sed -E 's,^(one|two)/,/ci/,' >log",
    );
    let traces = workshop.shell("symbolize one two log --format json").json();
    assert_eq!(
        places_in_json("trust", &traces[..1]),
        expected_places("trust", "inner middle outer main")
    );
    assert_eq!(traces[1]["frames"][0]["reason"], "ambiguous");
}

#[test]
fn one_stray_address_is_not_called_another_build() {
    let output = symbolize([BUILD], "./app(+0x11d9) [0x55b5440151d9]\n");
    assert!(
        output.stderr.contains("cannot tell whether") && !output.text().contains(" in "),
        "{}",
        output.stderr
    );
}

#[test]
fn a_folder_past_the_limit_leaves_room_for_the_modules_that_frames_name() {
    let workshop = Workshop::with("trust");
    workshop.shell("mkdir many; cc -g chain.c report.c -o app; echo 'int f;' | cc -xc -shared -nostdlib -s - -o f.so");
    let library = std::fs::read(workshop.path("f.so")).unwrap();
    (0..8300)
        .for_each(|it| std::fs::write(workshop.path(&format!("many/{it}.so")), &library).unwrap());
    workshop.shell(
        r"{ printf '    @     0x55e748b477%s (unknown)\n' 30 62 7a; echo; ./app; } >log 2>&1",
    );
    workshop.assert_resolves("many log", "inner middle outer main");
}
