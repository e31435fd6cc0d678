//! The engine's rules, on modules that are described here and have no file.

use super::{Engine, History, RawTrace};
use crate::model::answer::{Answer, Reason};
use crate::model::frame::{Frame, Link, PcKind};
use crate::symbols::resolve::made_up::{self, MadeUpModule};

const LIBRARY: &str = "libwork.so";
const LOAD_ADDRESS: u64 = 0x7f12_3456_7000;
const OTHER_LOAD_ADDRESS: u64 = 0x7fab_cdef_0000;

/// The calls of a stack of `program`, innermost first, as each caller and its callee.
const CALLS: [(&str, &str); 4] =
    [("scan", "fail"), ("parse", "scan"), ("run", "parse"), ("main", "run")];
/// Where `program` says that those calls are.
const PLACES: [Result<(&str, u32), Reason>; 4] =
    [Ok(("scan", 23)), Ok(("parse", 34)), Ok(("run", 45)), Ok(("main", 56))];

/// The answers for the `traces` of one process, each in a report of its own.
fn symbolize(builds: &[&MadeUpModule], traces: &[&[Frame]]) -> Vec<Vec<Answer>> {
    let (engine, mut history) = (Engine::new(made_up::modules(builds)), History::default());
    let traces: Vec<RawTrace<'_>> = traces.iter().map(|frames| RawTrace::stack(frames)).collect();
    let placed = traces.chunks(1).flat_map(|report| engine.place(&mut history, report)).collect();
    engine.answer(&traces, placed)
}

/// The answers for the `traces` of one report.
fn symbolize_report(builds: &[&MadeUpModule], traces: &[&[Frame]]) -> Vec<Vec<Answer>> {
    let traces: Vec<RawTrace<'_>> = traces.iter().map(|frames| RawTrace::stack(frames)).collect();
    Engine::new(made_up::modules(builds)).symbolize(&traces)
}

/// Each frame's function and line, or why it has none.
fn places(answers: &[Answer]) -> Vec<Result<(&str, u32), Reason>> {
    fn place(answer: &Answer) -> Result<(&str, u32), Reason> {
        match (answer.source_frames(), answer.reason()) {
            ([only], None) => Ok((only.function().unwrap(), only.line().unwrap())),
            ([], Some(reason)) => Err(reason),
            _ => panic!("neither one function nor a reason: {answer:?}"),
        }
    }
    answers.iter().map(place).collect()
}

/// Gives `module` code on three pages from `start` on. An edit moves each call by `moved` bytes.
fn program(module: MadeUpModule, start: u64, moved: u64) -> MadeUpModule {
    module
        .function("fail", start, 0x100, 10)
        .function("scan", start + 0x100, 0x900, 20)
        .call(0x31 + moved, "fail", 23)
        .function("parse", start + 0xa00, 0xc00, 30)
        .call(0x712 + moved, "scan", 34)
        .function("run", start + 0x1600, 0x800, 40)
        .call(0x253 + moved, "parse", 45)
        .function("main", start + 0x1e00, 0x600, 50)
        .call(0x384 + moved, "run", 56)
}

fn library() -> MadeUpModule {
    program(MadeUpModule::pie(LIBRARY), 0x1000, 0)
}

/// The same functions at the same addresses, with every call somewhere else.
fn rebuilt_library() -> MadeUpModule {
    program(MadeUpModule::pie(LIBRARY), 0x1000, 0x20)
}

/// The stack of `CALLS` in `build`. `frame` says what the log tells of each of its own addresses.
fn stack(build: &MadeUpModule, frame: impl Fn(u64) -> Frame) -> [Frame; 4] {
    CALLS.map(|(caller, callee)| frame(build.return_address(caller, callee)))
}

fn with_offset(offset: u64) -> Frame {
    Frame::new(PcKind::Return).with_module(LIBRARY).with_offset(offset)
}

fn loaded_at(base: u64) -> impl Fn(u64) -> Frame {
    move |offset| Frame::new(PcKind::Return).with_module(LIBRARY).with_address(base + offset)
}

#[test]
fn a_return_address_is_looked_up_inside_its_call_and_an_exact_one_as_it_is() {
    // The call is the last instruction of `check`, so the address after it is in another function.
    let library = MadeUpModule::pie(LIBRARY)
        .function("check", 0x1000, 0x20, 10)
        .call(0x1b, "fail", 12)
        .function("next", 0x1020, 0x20, 20)
        .function("fail", 0x1040, 0x20, 30);
    let frame = |pc| [Frame::new(pc).with_module(LIBRARY).with_offset(0x1020)];
    let answers = symbolize(&[&library], &[&frame(PcKind::Return), &frame(PcKind::Exact)]);
    assert_eq!(places(&answers[0]), [Ok(("check", 12))]);
    assert_eq!(places(&answers[1]), [Ok(("next", 20))]);
}

#[test]
fn a_load_address_is_inferred_from_enough_frames() {
    let library = library();
    let answers = symbolize(&[&library], &[&stack(&library, loaded_at(LOAD_ADDRESS))]);
    assert_eq!(places(&answers[0]), PLACES);
    assert_eq!(answers[0][0].offset(), Some(library.return_address("scan", "fail")));
    assert!(answers[0].iter().all(Answer::is_verified));
}

#[test]
fn a_load_address_is_not_inferred_from_one_frame() {
    let library = library();
    let answers = symbolize(&[&library], &[&stack(&library, loaded_at(LOAD_ADDRESS))[..1]]);
    assert_eq!(places(&answers[0]), [Err(Reason::UnknownBase)]);
}

#[test]
fn frames_that_name_no_module_find_the_one_that_fits() {
    let library = library();
    let app = program(MadeUpModule::fixed("app", 0x40_0000), 0x40_1000, 0x40);
    let bare = |address| Frame::new(PcKind::Return).with_address(address);
    let traces = [stack(&app, bare), stack(&library, |offset| bare(LOAD_ADDRESS + offset))];
    let answers = symbolize(&[&library, &app], &[&traces[0], &traces[1]]);
    for (answers, name) in answers.iter().zip(["app", LIBRARY]) {
        assert_eq!(places(answers), PLACES);
        assert!(answers.iter().all(|answer| answer.module().unwrap().ends_with(name)));
    }
}

#[test]
fn a_module_of_another_name_is_not_used() {
    let other = program(MadeUpModule::pie("libother.so"), 0x1000, 0);
    let answers = symbolize(&[&other], &[&stack(&other, with_offset)]);
    assert_eq!(places(&answers[0]), [Err(Reason::NotFound); 4]);
}

#[test]
fn a_rebuild_is_refused() {
    for trace in [stack(&library(), with_offset), stack(&library(), loaded_at(LOAD_ADDRESS))] {
        let answers = symbolize(&[&rebuilt_library()], &[&trace]);
        assert_eq!(places(&answers[0]), [Err(Reason::WrongBuild); 4]);
    }
}

#[test]
fn of_two_builds_the_one_that_ran_is_chosen() {
    // In the build that did not run, an address of this stack would get its function's own line.
    let (old, new) = (library(), rebuilt_library());
    for ran in [&old, &new] {
        for trace in [stack(ran, with_offset), stack(ran, loaded_at(LOAD_ADDRESS))] {
            assert_eq!(places(&symbolize(&[&old, &new], &[&trace])[0]), PLACES);
        }
    }
}

#[test]
fn a_build_id_is_believed() {
    let with_id = |id: &'static [u8]| move |offset| with_offset(offset).with_build_id(id);
    // No call of this build ends at the frames, which would refute it if they had no id.
    let rebuilt = rebuilt_library().build_id(b"same");
    let answers = symbolize(&[&rebuilt], &[&stack(&library(), with_id(b"same"))]);
    let outside_calls = [Ok(("scan", 20)), Ok(("parse", 30)), Ok(("run", 40)), Ok(("main", 50))];
    assert_eq!(places(&answers[0]), outside_calls);
    assert!(answers[0].iter().all(Answer::is_verified));

    // Every call of this build fits, and still another id refutes it.
    let fitting = library().build_id(b"same");
    let answers = symbolize(&[&fitting], &[&stack(&fitting, with_id(b"other"))]);
    assert_eq!(places(&answers[0]), [Err(Reason::WrongBuild); 4]);
}

#[test]
fn a_short_trace_leans_on_an_earlier_one_of_the_same_run() {
    let library = library();
    let long = stack(&library, loaded_at(LOAD_ADDRESS));
    let of_other_run = stack(&library, loaded_at(OTHER_LOAD_ADDRESS));
    let answers = symbolize(&[&library], &[&long[..1], &long, &long[..1], &of_other_run[..1]]);
    assert_eq!(places(&answers[0]), [Err(Reason::UnknownBase)]);
    assert_eq!(places(&answers[1]), PLACES);
    assert_eq!(places(&answers[2]), PLACES[..1]);
    assert_eq!(places(&answers[3]), [Err(Reason::UnknownBase)]);
}

/// `library`, with two more functions whose calls an edit has moved by `moved` bytes.
fn with_allocator(moved: u64) -> MadeUpModule {
    library()
        .function("grab", 0x4000, 0x100, 60)
        .call(0x21 + moved, "fail", 61)
        .function("acquire", 0x4100, 0x100, 70)
        .call(0x42 + moved, "grab", 72)
        .function("set_up", 0x4200, 0x100, 80)
        .call(0x13 + moved, "acquire", 83)
}

fn allocation(build: &MadeUpModule, frame: impl Fn(u64) -> Frame) -> [Frame; 3] {
    let calls = [("grab", "fail"), ("acquire", "grab"), ("set_up", "acquire")];
    calls.map(|(caller, callee)| frame(build.return_address(caller, callee)))
}

#[test]
fn a_later_trace_of_a_report_takes_a_rebuild_away_from_the_first() {
    let (ran, rebuilt) = (with_allocator(0), with_allocator(0x20));
    let without_module = |offset| Frame::new(PcKind::Return).with_address(LOAD_ADDRESS + offset);
    let kinds: [&dyn Fn(u64) -> Frame; 3] =
        [&with_offset, &loaded_at(LOAD_ADDRESS), &without_module];
    for frame in kinds {
        let traces: [&[Frame]; 2] = [&stack(&ran, frame), &allocation(&ran, frame)];
        assert_eq!(places(&symbolize(&[&rebuilt], &traces)[0]), PLACES, "alone, the first fits");
        assert_eq!(
            places(&symbolize_report(&[&rebuilt], &traces)[0]),
            [Err(Reason::WrongBuild); 4]
        );
    }
}

#[test]
fn a_later_trace_of_a_report_chooses_the_build_for_the_first() {
    let (ran, rebuilt) = (with_allocator(0), with_allocator(0x20).lines_moved_by(100));
    let traces: [&[Frame]; 2] = [&stack(&ran, with_offset), &allocation(&ran, with_offset)];
    assert_eq!(places(&symbolize(&[&rebuilt, &ran], &traces)[0]), [Err(Reason::Ambiguous); 4]);
    assert_eq!(places(&symbolize_report(&[&rebuilt, &ran], &traces)[0]), PLACES);
}

#[test]
fn a_later_trace_of_a_report_gives_the_first_its_load_address() {
    let whole = stack(&library(), loaded_at(LOAD_ADDRESS));
    let short =
        [whole[0].clone(), Frame::new(PcKind::Return).with_module("libc.so").with_address(7)];
    let answers = symbolize_report(&[&library()], &[&short, &whole]);
    assert_eq!(places(&answers[0])[0], PLACES[0]);
}

#[test]
fn one_stray_address_counts_against_a_file_only_if_its_report_does_not_prove_it() {
    let whole = stack(&library(), with_offset);
    let stray = [whole[1].clone(), with_offset(library().return_address("main", "run") + 9)];
    let answers = symbolize_report(&[&library()], &[&stray, &whole]);
    assert_eq!(places(&answers[0]), [PLACES[1], Err(Reason::WrongBuild)]);
    assert_eq!(places(&answers[1]), PLACES);
    let answers = symbolize_report(&[&library()], &[&whole[..2], &stray[1..]]);
    assert_eq!(places(&answers[0]), [Err(Reason::WrongBuild); 2]);
}

#[test]
fn the_frame_after_a_hole_may_have_been_interrupted_and_so_refutes_no_file() {
    let mut frames = stack(&library(), with_offset).to_vec();
    frames.insert(1, with_offset(library().return_address("main", "run") + 9));
    assert_eq!(places(&symbolize(&[&library()], &[&frames])[0]), [Err(Reason::WrongBuild); 5]);
    frames[1].link = Link::Hole;
    let answers = symbolize(&[&library()], &[&frames]);
    assert_eq!(places(&answers[0])[..3], [PLACES[0], Err(Reason::WrongBuild), PLACES[1]]);
}
