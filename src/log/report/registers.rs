//! Makes a stack of the two registers that hold code addresses, in whichever order they were printed.

use super::draft::HeldTrace;
use crate::model::frame::{Link, PcKind};
use crate::model::report::{TraceKind, TraceRole};

/// `traces` have one register each. Those that do not form pairs are dropped, since the frames of
/// many stacks have a `pc=` too, and it is a return address there.
pub fn pair(traces: &mut Vec<HeldTrace>) {
    let is_exact = |held: &HeldTrace| held.trace.frames[0].pc == PcKind::Exact;
    let is_dump = traces.len().is_multiple_of(2)
        && traces.chunks(2).all(|pair| is_exact(&pair[0]) != is_exact(&pair[1]));
    let mut registers = std::mem::take(traces).into_iter().filter(|_| is_dump);
    while let Some((first, second)) = registers.next().zip(registers.next()) {
        let start = (first.trace.line, first.trace.log_line, first.id);
        let (mut stack, link) = if is_exact(&first) { (first, second) } else { (second, first) };
        stack.trace.frames.extend(link.trace.frames);
        stack.places.extend(link.places);
        // Once a function has made a call of its own, the link register no longer shows its caller.
        stack.trace.frames[1].link = Link::Gap;
        (stack.trace.kind, stack.trace.role) = (TraceKind::Stack, Some(TraceRole::Other));
        (stack.trace.line, stack.trace.log_line, stack.id) = start;
        traces.push(stack);
    }
}
