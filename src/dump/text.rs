//! Writes a dump's stacks as the log that `log/formats/own/dump.rs` reads.

use std::fmt::Write;

use super::binaries::{CodePlace, DumpBinaries, FileProof, LoadedModule};
use super::snapshot::{DumpCause, Snapshot};
use super::unwind::{FoundFrame, Unwinder};
use crate::util::limits;
use crate::util::text::{printable, without_commands};

/// A stack with more frames than this is folded.
const DEEP: usize = 256;
/// So many frames at its top never are, nor so many at its bottom if it has no cycle.
const KEPT: usize = limits::REPORTED_FRAMES;
/// What is left of a stack whose recursion has no cycle.
const SHOWN: usize = 1024;
/// So many bytes of anonymous code are written with its frame, to single out its file.
const CODE_BYTES: usize = 12;

pub fn write(snapshot: &Snapshot, binaries: &DumpBinaries<'_>, warn: impl Fn(String)) -> String {
    let mut out = String::new();
    let mut unwinder = Unwinder::new(&snapshot.memory, binaries);
    let remark = |out: &mut String, text: String| {
        line(out, format_args!("({text})"));
        warn(text);
    };
    for (index, thread) in snapshot.threads.iter().enumerate() {
        if index >= limits::DUMP_THREADS || out.len() > limits::DUMP_TEXT_BYTES {
            let text =
                format!("the threads after the first {index} are left out, which is a limit");
            remark(&mut out, text);
            break;
        }
        let (frames, ending) = unwinder.unwind(&thread.registers);
        let has_crashed = index == 0 && snapshot.cause.is_some();
        if index == 0 {
            headline(snapshot, frames.len(), &mut out);
            let (length, claimed) = (snapshot.memory.file.length, snapshot.memory.claimed_length());
            if length < claimed {
                remark(
                    &mut out,
                    format!("the dump is truncated: it has {length} of {claimed} bytes"),
                );
            }
        }
        let title = if has_crashed { "Crashed thread" } else { "Thread" };
        line(&mut out, format_args!("{title} {} of the dump:", thread.id));
        stack(&frames, binaries, &mut out);
        if let Some(ending) = ending {
            line(&mut out, format_args!("  (the stack ends here: {ending})"));
            if has_crashed {
                warn(format!("the crashed thread's stack ends early: {ending}"));
            }
        }
    }
    without_commands(&out)
}

fn line(out: &mut String, text: std::fmt::Arguments<'_>) {
    let _a_string_takes_anything = writeln!(out, "{text}");
}

fn headline(snapshot: &Snapshot, depth: usize, out: &mut String) {
    let pid = snapshot.pid.map_or("unknown".into(), |pid| pid.to_string());
    let cause = snapshot.cause.as_ref().map_or("no crash".into(), |cause| {
        let address = cause.address.map(|at| format!(" at address {at:#x}")).unwrap_or_default();
        let is_overflow = is_overflow(cause, snapshot.threads[0].registers.sp(), depth);
        format!("{}{address}{}", cause.kind, if is_overflow { " (stack overflow)" } else { "" })
    });
    line(out, format_args!("Dump of {} (process {pid}): {cause}", printable(&snapshot.program)));
}

/// A stack has run out if the fault is next to its top. Where the address is not known, its depth has to tell.
fn is_overflow(cause: &DumpCause, sp: Option<u64>, depth: usize) -> bool {
    const NEAR_BYTES: u64 = 64 << 10;
    let is_at_top = match cause.address.zip(sp) {
        Some((address, sp)) => address.abs_diff(sp) < NEAR_BYTES && depth > KEPT,
        None => depth > SHOWN,
    };
    cause.is_overflow || (cause.kind == "SIGSEGV" && is_at_top)
}

fn stack(frames: &[FoundFrame], binaries: &DumpBinaries<'_>, out: &mut String) {
    let tail = frames.len().saturating_sub(KEPT);
    let (mut number, mut shown) = (0, 0);
    while let Some(found) = frames.get(number) {
        if shown < SHOWN
            && let Some((period, count)) = repetition(frames, number)
        {
            line(out, format_args!("  ({count} frames repeat the {period} above)"));
            number += count;
        } else if shown >= SHOWN && number < tail {
            line(out, format_args!("  ({} frames are left out)", tail - number));
            number = tail;
        } else {
            let FoundFrame { address, method, .. } = found;
            let place = place(found, binaries);
            line(out, format_args!("  #{number} {address:#018x} [{}]{place}", method.name()));
            number += 1;
            shown += 1;
        }
    }
}

/// The length of a cycle that ends before `start`, and how many frames from there on only repeat it.
fn repetition(frames: &[FoundFrame], start: usize) -> Option<(usize, usize)> {
    if frames.len() <= DEEP || start < KEPT {
        return None;
    }
    (1..=KEPT).find_map(|period| {
        let pairs = frames[start..].iter().zip(&frames[start - period..]);
        let count = pairs.take_while(|(one, earlier)| one.address == earlier.address).count();
        (count >= 2 * KEPT).then_some((period, count - count % period))
    })
}

fn place(found: &FoundFrame, binaries: &DumpBinaries<'_>) -> String {
    if found.is_trampoline {
        return " <signal handler called>".into();
    }
    match binaries.place(found.lookup_address()) {
        CodePlace::Module(loaded) => {
            let offset = found.address.wrapping_sub(loaded.dumped.addresses.start);
            let path = printable(&loaded.dumped.name.path);
            let name = vdso_name(&loaded, found).unwrap_or_default();
            format!("{name} ({path}+{offset:#x}){}", identity(&loaded, found.address))
        }
        CodePlace::Generated | CodePlace::Unknown => String::new(),
        CodePlace::NoCode => " <no code>".into(),
    }
}

/// Only the dump has the vDSO's symbols, so its frames cannot be named later as the others are.
fn vdso_name(loaded: &LoadedModule, found: &FoundFrame) -> Option<String> {
    let file = loaded.file.as_ref().filter(|file| file.module.is_none())?;
    let symbols = file.image.symbols();
    let symbol = symbols.functions_at(found.lookup_address().wrapping_sub(file.bias)).pop()?;
    Some(format!(" in {}", symbol.printable_name()))
}

/// What ties a frame at `address` to one build of its module.
fn identity(loaded: &LoadedModule, address: u64) -> String {
    if let Some(id) = &loaded.dumped.name.build_id {
        format!(" (BuildId: {id})")
    } else if loaded.proof == FileProof::Refuted {
        " (Code: unmatched)".into()
    } else if let Some(time) = loaded.dumped.link_time {
        format!(" (Linked: {time:#x})")
    } else if loaded.proof == FileProof::Code
        && let Some(file) = &loaded.file
        && let Some(code) = file.image.code.from(address.wrapping_sub(file.bias))
    {
        format!(" (Code: {})", hex::encode(&code[..code.len().min(CODE_BYTES)]))
    } else {
        String::new()
    }
}
