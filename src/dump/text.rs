//! Writes a dump's stacks as the log that `log/formats/own/dump.rs` reads.

use std::fmt::Write;

use super::binaries::{CodePlace, DumpBinaries, FileProof, LoadedModule};
use super::snapshot::{DumpCause, Snapshot};
use super::unwind::{FoundFrame, Unwinder};
use crate::util::limits;
use crate::util::text::{printable, without_commands};

/// A stack with more frames than this is folded. So many at its top never are.
const DEEP: usize = 256;
const KEPT: usize = limits::REPORTED_FRAMES;
/// What is left of a stack whose recursion has no cycle.
const SHOWN: usize = 1024;
/// So many bytes of anonymous code are written with its frame, to single out its file.
const CODE_BYTES: usize = 12;

pub fn write(snapshot: &Snapshot, binaries: &DumpBinaries<'_>, warn: impl Fn(String)) -> String {
    let (mut out, mut unwinder) = (String::new(), Unwinder::new(&snapshot.memory, binaries));
    for (place, thread) in snapshot.threads.iter().enumerate() {
        if place >= limits::DUMP_THREADS || out.len() > limits::DUMP_TEXT_BYTES {
            let remark =
                format!("the threads after the first {place} are left out, which is a limit");
            line(&mut out, format_args!("({remark})"));
            warn(remark);
            break;
        }
        let (frames, ending) = unwinder.unwind(&thread.registers);
        let has_crashed = place == 0 && snapshot.cause.is_some();
        if place == 0 {
            headline(snapshot, frames.len(), &mut out);
            let (length, claimed) = (snapshot.memory.file.length, snapshot.memory.claimed_length());
            if length < claimed {
                let remark = format!("the dump is truncated: it has {length} of {claimed} bytes");
                line(&mut out, format_args!("({remark})"));
                warn(remark);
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
    let (mut number, mut shown) = (0, 0);
    while let Some(found) = frames.get(number) {
        let tail = frames.len().saturating_sub(KEPT);
        if let Some((period, count)) = repetition(frames, number).filter(|_| shown < SHOWN) {
            line(out, format_args!("  ({count} frames repeat the {period} above)"));
            number += count;
        } else if shown >= SHOWN && number < tail {
            line(out, format_args!("  ({} frames are left out)", tail - number));
            number = tail;
        } else {
            let FoundFrame { address, method, .. } = found;
            let place = place(found, binaries);
            line(out, format_args!("  #{number} {address:#018x} [{}]{place}", method.name()));
            (number, shown) = (number + 1, shown + 1);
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
    match binaries.place(found.lookup_address()) {
        _ if found.is_trampoline => " <signal handler called>".into(),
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

fn identity(loaded: &LoadedModule, address: u64) -> String {
    match (&loaded.dumped.name.build_id, loaded.dumped.link_time, &loaded.file) {
        (Some(id), ..) => format!(" (BuildId: {id})"),
        _ if loaded.proof == FileProof::Refuted => " (Code: unmatched)".into(),
        (_, Some(time), _) => format!(" (Linked: {time:#x})"),
        (.., Some(file)) if loaded.proof == FileProof::Code => {
            match file.image.code.from(address.wrapping_sub(file.bias)) {
                Some(code) => {
                    format!(" (Code: {})", hex::encode(&code[..code.len().min(CODE_BYTES)]))
                }
                None => String::new(),
            }
        }
        _ => String::new(),
    }
}
