//! Makes a stack of the registers that hold code addresses, in whichever order they were printed.

use super::draft::HeldTrace;
use crate::model::distance;
use crate::model::frame::{Frame, Link, PcKind};
use crate::model::report::TraceKind;

/// A dump's other registers, or the stack's memory, may take this many lines.
pub const DUMP_LINES: u64 = 5 * distance::CLOSE;

/// The traces of one dump, which have one frame each.
#[derive(Default)]
struct DumpedRegisters {
    counter: Option<HeldTrace>,
    link: Option<HeldTrace>,
    /// The return addresses that the producer has found on the stack.
    callers: Vec<HeldTrace>,
}

pub fn is_register(held: &HeldTrace) -> bool {
    held.places.first().is_some_and(|place| place.found.frame_format.is_register)
}

/// Replaces the registers among `traces` by a stack for each dump.
pub fn pair(traces: &mut Vec<HeldTrace>) {
    let mut dumps: Vec<DumpedRegisters> = Vec::new();
    for held in std::mem::take(traces) {
        if is_register(&held) {
            add(&mut dumps, held);
            continue;
        }
        // The producer's own stack says more, so the registers above it are only remarks on that.
        let remarks = dumps.pop().into_iter().flat_map(|dump| [dump.counter, dump.link]).flatten();
        let remarks: Vec<HeldTrace> = remarks.collect();
        traces.extend(stacks(std::mem::take(&mut dumps)).chain(remarks).chain([held]));
    }
    traces.extend(stacks(dumps));
}

fn frame(held: &HeldTrace) -> &Frame {
    &held.trace.frames[0]
}

fn add(dumps: &mut Vec<DumpedRegisters>, held: HeldTrace) {
    if held.places[0].found.is_known_caller {
        return dumps
            .last_mut()
            .into_iter()
            .zip([held])
            .for_each(|(dump, it)| dump.callers.push(it));
    }
    let is_counter = frame(&held).pc == PcKind::Exact;
    let has_room =
        |dump: &DumpedRegisters| if is_counter { &dump.counter } else { &dump.link }.is_none();
    if !dumps.last().is_some_and(has_room) {
        dumps.push(DumpedRegisters::default());
    }
    if let Some(dump) = dumps.last_mut() {
        *if is_counter { &mut dump.counter } else { &mut dump.link } = Some(held);
    }
}

/// The frames of many stacks have a `pc=` too, and it is a return address there. So a counter that
/// may be ordinary text needs its link register, and so do all others of its report.
fn stacks(mut dumps: Vec<DumpedRegisters>) -> impl Iterator<Item = HeldTrace> {
    let is_whole = |dump: &DumpedRegisters| dump.counter.is_some() && dump.link.is_some();
    let may_stand_alone = dumps.len() == 1;
    let are_whole = dumps.iter().all(is_whole);
    // Addresses as the file has them make those of the running program needless.
    let is_in_file =
        |dump: &DumpedRegisters| dump.counter.iter().any(|it| frame(it).offset.is_some());
    if dumps.iter().any(is_in_file) {
        dumps.retain(is_in_file);
    }
    dumps.into_iter().filter_map(move |dump| {
        let is_sure =
            !frame(dump.counter.as_ref()?).doubtful && (may_stand_alone || is_whole(&dump));
        let mut stack = dump.counter.filter(|_| is_sure || are_whole)?;
        for mut held in dump.link.into_iter().chain(dump.callers) {
            // Once a function has made a call of its own, the link register no longer shows its caller.
            held.trace.frames[0].link = Link::Gap;
            if held.trace.line < stack.trace.line {
                (stack.trace.line, stack.trace.log_line) = (held.trace.line, held.trace.log_line);
            }
            stack.id = stack.id.min(held.id);
            stack.trace.frames.extend(held.trace.frames);
            stack.places.extend(held.places);
        }
        stack.trace.kind = TraceKind::Stack;
        Some(stack)
    })
}
