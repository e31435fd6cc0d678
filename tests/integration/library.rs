//! The public library, used as another crate would use it.

use std::error::Error as _;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use trace_symbolizer::{
    Answer, Baseline, BaselineError, Binary, Builder, Diagnostic, Error, Frame, PcKind, Reason,
    Symbolizer,
};

use crate::support::{expected_places, folder_with, read, symbolize, testdata};

const BUILD: &str = "matrix/gcc-O2-pie";
const IN_LIBRARY: &str = "fail give_up work_check scan_inner<scan_middle<scan_outer<parse work_run";

fn searching(folder: &str) -> Builder {
    Symbolizer::builder().search_dir(testdata(folder))
}

/// The library's frames in a log of glibc's, each as its offset and its address at run time.
fn library_frames() -> Vec<(u64, u64)> {
    let log = read(&format!("{BUILD}/symbols.log"));
    let hex = |text: &str| u64::from_str_radix(text.trim_end_matches([']', ')']), 16).unwrap();
    let lines = log.lines().filter(|line| line.contains("libwork.so"));
    let addresses: Vec<u64> = lines.map(|line| hex(line.split_once("[0x").unwrap().1)).collect();
    let first_offset = hex(log.split_once("(+0x").unwrap().1.split(' ').next().unwrap());
    addresses.iter().map(|&address| (address - addresses[0] + first_offset, address)).collect()
}

fn bare_stack() -> Vec<Frame> {
    let frame = |(_, at)| Frame::new(PcKind::Return).with_module("libwork.so").with_address(at);
    library_frames().into_iter().map(frame).collect()
}

/// As `expected_places` writes them.
fn places(answers: &[Answer]) -> Vec<String> {
    let frames = answers.iter().flat_map(Answer::source_frames);
    let place = |frame: &trace_symbolizer::SourceFrame| {
        let file = frame.file().unwrap().rsplit('/').next().unwrap();
        format!("{file}:{}{}", frame.line().unwrap(), if frame.is_inlined() { "<" } else { "" })
    };
    frames.map(place).collect()
}

#[test]
fn addresses_in_a_file_get_the_lines_of_their_calls() {
    let symbolizer = Symbolizer::builder().build().unwrap();
    let library = symbolizer.open(testdata(&format!("{BUILD}/libwork.so"))).unwrap();
    let offsets: Vec<u64> = library_frames().into_iter().map(|(offset, _)| offset).collect();
    let expected = expected_places("matrix", IN_LIBRARY);
    assert_eq!(places(&library.lookup_all(&offsets, PcKind::Return)), expected);
    assert_eq!(places(&[library.lookup(offsets[0], PcKind::Return)]), expected[..1]);
    assert_eq!(library.lookup(u64::MAX, PcKind::Exact).reason(), Some(Reason::NoSymbol));
}

#[test]
fn a_trace_without_a_load_address_is_placed_from_several_threads_at_once() {
    let symbolizer = searching(BUILD).build().unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let answers = symbolizer.symbolize_trace(&bare_stack());
                assert_eq!(places(&answers), expected_places("matrix", IN_LIBRARY));
                assert_eq!(answers[0].offset(), Some(library_frames()[0].0));
            });
        }
    });
}

#[test]
fn a_frame_without_an_answer_has_a_typed_reason_and_no_flag_in_its_words() {
    let stack = bare_stack();
    let other_id = [stack[0].clone().with_build_id(&[1, 2, 3, 4])];
    for (folder, frames, reason) in [
        ("elf/zlib", &stack[..], Reason::NotFound),
        ("matrix/clang-O0-pie", &stack, Reason::WrongBuild),
        (BUILD, &other_id, Reason::WrongBuild),
        (BUILD, &stack[..1], Reason::UnknownBase),
    ] {
        for answer in searching(folder).build().unwrap().symbolize_trace(frames) {
            assert_eq!((answer.reason(), answer.source_frames()), (Some(reason), &[][..]));
            assert!(!answer.explanation().unwrap().contains(" --"), "{answer:?}");
        }
    }
}

#[test]
fn the_filter_writes_what_the_program_writes() {
    let log = read(&format!("{BUILD}/iree-2026.log"));
    let (symbolizer, mut output, mut seen) = (searching(BUILD).build().unwrap(), vec![], vec![]);
    let filter = symbolizer.filter().keep_addresses(true);
    filter
        .run_with(log.as_bytes(), &mut output, |_, answers| seen.extend_from_slice(answers))
        .unwrap();
    assert_eq!(output, symbolize([BUILD, "--keep-addresses"], &log).stdout);
    assert_eq!(places(&seen[..5]), expected_places("matrix", IN_LIBRARY));
}

/// Gives its text, then times out, then ends. It notes what had been written by its end.
struct Stalling<'a> {
    text: &'a [u8],
    has_timed_out: bool,
    output: &'a Mutex<Vec<u8>>,
    written_before_end: &'a mut usize,
}

impl Read for Stalling<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        if self.text.is_empty() && !std::mem::replace(&mut self.has_timed_out, true) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        *self.written_before_end = self.output.lock().unwrap().len();
        self.text.read(room)
    }
}

struct Shared<'a>(&'a Mutex<Vec<u8>>);

impl Write for Shared<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_timeout_releases_a_live_log_and_fails_a_stored_one() {
    let (log, symbolizer) =
        (read(&format!("{BUILD}/symbols.log")), searching(BUILD).build().unwrap());
    let expected = symbolize([BUILD], &log).stdout;
    for is_live in [true, false] {
        let (output, mut before_end) = (Mutex::new(Vec::new()), 0);
        let text = log.as_bytes();
        let reader = Stalling {
            text,
            has_timed_out: false,
            output: &output,
            written_before_end: &mut before_end,
        };
        if is_live {
            symbolizer.filter().run_live(reader, Shared(&output)).unwrap();
            assert_eq!(before_end, expected.len());
        } else {
            let error = symbolizer.filter().run(reader, Shared(&output)).unwrap_err();
            assert!(matches!(error, Error::Read(_)), "{error:?}");
        }
        assert_eq!(*output.lock().unwrap(), expected);
    }
}

#[test]
fn errors_are_typed_and_keep_their_causes() {
    let cause = |error: &Error| error.source().unwrap().downcast_ref::<io::Error>().unwrap().kind();
    let symbolizer = Symbolizer::builder().build().unwrap();
    assert_eq!(cause(&symbolizer.open("no-such-file").unwrap_err()), io::ErrorKind::NotFound);
    for unfit in ["matrix/app.c", "macos/fat/app"] {
        let error = symbolizer.open(testdata(unfit)).unwrap_err();
        assert!(matches!(&error, Error::File { path, .. } if path.ends_with(unfit)), "{error:?}");
    }
    let for_arm = Symbolizer::builder().arch("arm64").build().unwrap();
    assert!(for_arm.open(testdata("macos/fat/app")).unwrap().build_id().is_some());
    assert!(matches!(Symbolizer::builder().arch("z80").build(), Err(Error::UnknownArch(_))));
    assert!(matches!(symbolizer.filter().pattern("("), Err(Error::Pattern { .. })));
    let full = symbolizer.filter().run(&b"some text\n"[..], &mut [0; 4][..]).unwrap_err();
    assert!(matches!(full, Error::Write(_)) && cause(&full) == io::ErrorKind::WriteZero);
}

#[test]
fn diagnostics_go_to_the_callback() {
    let folder = folder_with(&[("elf/dwo-gcc-5/app", "app")]);
    for explain in [false, true] {
        let events = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&events);
        let note =
            move |diagnostic: Diagnostic<'_>| seen.lock().unwrap().push(format!("{diagnostic:?}"));
        let builder = Symbolizer::builder().search_dir(folder.path()).explain(explain);
        let symbolizer = builder.on_diagnostic(note).build().unwrap();
        symbolizer.filter().run(read("elf/dwo-gcc-5/app.log").as_bytes(), io::sink()).unwrap();
        let count = |start: &str, part: &str| {
            let events = events.lock().unwrap();
            events.iter().filter(|event| event.starts_with(start) && event.contains(part)).count()
        };
        assert_eq!(count("Warning", "app.dwo"), 1);
        assert_eq!((count("ReadingStarted", "/app"), count("ReadingFinished", "/app")), (1, 1));
        assert_eq!(count("Explanation", "") > 0, explain);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn dropping_it_closes_its_files() {
    for (build, log) in [
        ("elf/dwo-gcc-5", "elf/dwo-gcc-5/app.log"),
        ("elf/debuglink", "elf/debuglink/app.log"),
        ("elf/dwz", "elf/dwz/app.log"),
        ("windows/x64", "windows/logs/asan-x64.log"),
        ("macos/objects", "macos/logs/iree-objects.log"),
    ] {
        // Other tests of this process map the fixtures themselves, so this one takes copies.
        let folder = tempfile::tempdir().unwrap();
        for entry in walkdir::WalkDir::new(testdata(build)).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
            }
        }
        let is_mapped = || {
            let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
            maps.contains(folder.path().to_str().unwrap())
        };
        let symbolizer = Symbolizer::builder().search_dir(folder.path()).build().unwrap();
        let (log, mut output) = (read(log), Vec::new());
        symbolizer.filter().run(log.as_bytes(), &mut output).unwrap();
        assert!(is_mapped() && output != log.as_bytes(), "{build}");
        drop(symbolizer);
        assert!(!is_mapped(), "{build}");
    }
}

#[test]
fn a_struct_can_keep_a_binary_after_its_symbolizer_is_gone() {
    struct Profiler {
        library: Binary<'static>,
    }
    let symbolizer = Symbolizer::builder().build().unwrap();
    let library = symbolizer.open(testdata(BUILD).join("libwork.so")).unwrap();
    drop(symbolizer);
    let profiler = Profiler { library };
    let (offset, _) = library_frames()[0];
    let answer = thread::spawn(move || profiler.library.lookup(offset, PcKind::Return));
    assert_eq!(places(&[answer.join().unwrap()]), expected_places("matrix", "fail"));
}

#[test]
fn crashes_are_those_that_the_program_reports_and_its_baseline_knows_them() {
    let folder = "sanitizers/gcc";
    let [freed, null] = ["uaf", "segv"].map(|name| read(&format!("{folder}/{name}.offline.log")));
    let log = format!("[ RUN      ] Store.Frees\n{freed}[ RUN      ] Store.Pokes\n{null}");
    let crashes = searching(folder).build().unwrap().filter().crashes(log.as_bytes()).unwrap();
    let reported = symbolize([folder, "--format", "json"], &log).json();
    let expected =
        [("heap-use-after-free", "uaf_peek", "Store.Frees"), ("SEGV", "segv_poke", "Store.Pokes")];
    assert_eq!(crashes.len(), expected.len());
    for (crash, (kind, marker, test)) in crashes.iter().zip(expected) {
        let frame = crash.blamed_frame().unwrap();
        let place = format!("{}:{}", frame.file().unwrap(), frame.line().unwrap());
        assert!(place.ends_with(&expected_places("sanitizers", marker)[0]), "{place}");
        assert_eq!((crash.kind(), crash.test()), (kind, Some(test)));
        assert!(
            reported
                .iter()
                .any(|trace| trace["crash"]["signature"] == crash.signature().to_string())
        );
    }

    let baseline: Baseline =
        symbolize([folder, "--format", "baseline"], &null).text().parse().unwrap();
    assert_eq!(
        crashes.iter().map(|crash| baseline.contains(crash)).collect::<Vec<_>>(),
        [false, true]
    );
    assert!(matches!("SEGV | poke".parse::<Baseline>(), Err(BaselineError::NoVersion)));
}

#[test]
fn reasons_and_diagnostics_can_be_printed() {
    assert_eq!(Reason::NotFound.to_string(), "no file was found for its module");
    let printed = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&printed);
    let builder = searching(BUILD)
        .explain(true)
        .on_diagnostic(move |it| sink.lock().unwrap().push(it.to_string()));
    builder.build().unwrap().symbolize_trace(&bare_stack());
    assert!(printed.lock().unwrap().iter().any(|line| line.contains("libwork.so")));
}
