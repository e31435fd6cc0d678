//! The ways to make frames of a stack's numbers.

use super::run::{RowRun, shows_place};
use super::stacks::Series;
use crate::log::parse::symbolized;
use crate::model::frame::{Frame, FrameState, LARGEST_ADJUSTMENT, Link, ModuleRef, Offset, PcKind};

/// No program's code runs below this address.
const LOWEST_CODE: u64 = 0x1_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NumberKind {
    /// At run time.
    Address,
    /// In the module's own address space, or from its first byte.
    Offset,
    InFile,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interpretation {
    pub kind: NumberKind,
    pub is_list: bool,
    pub is_outermost_first: bool,
    pub starts_exact: bool,
}

/// What the numbers of `stack` can be, by their sizes.
pub fn kinds(run: &RowRun, stack: &Series, is_list: bool) -> Vec<NumberKind> {
    let most = |is: &dyn Fn(u64) -> bool| {
        2 * stack.entries.iter().filter(|it| is(run.number(it.cell).value)).count()
            > stack.entries.len()
    };
    let (is_small, is_large) =
        (most(&|value| value <= u32::MAX.into()), most(&|value| value >= LOWEST_CODE));
    let is_named = stack.entries.iter().any(|it| run.module_of(it.cell, is_list).is_some());
    let kinds = [
        (NumberKind::Offset, is_small),
        (NumberKind::Address, is_large),
        (NumberKind::InFile, is_small && is_named),
    ];
    kinds.into_iter().filter_map(|(kind, is_possible)| is_possible.then_some(kind)).collect()
}

impl Interpretation {
    /// Innermost first.
    pub fn frames(self, run: &RowRun, stack: &Series) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::with_capacity(stack.entries.len());
        for entry in &stack.entries {
            let (text, number) = (run.text(entry.cell.row), run.number(entry.cell));
            let mut frame = Frame::new(PcKind::ReturnOrAdjusted);
            frame.module =
                run.module_of(entry.cell, self.is_list).map(|span| ModuleRef::new(&text[span]));
            match self.kind {
                // Where a producer knows no module, it prints the address itself.
                _ if number.value > u32::MAX.into() => frame.address = Some(number.value),
                NumberKind::Address => frame.address = Some(number.value),
                NumberKind::Offset => frame.offset = Some(Offset::AddressOrFromBase(number.value)),
                NumberKind::InFile => frame.offset = Some(Offset::InFile(number.value)),
            }
            frame.state = match number.value {
                // A producer adjusts the mark at a stack's end as it does any address.
                value if value.wrapping_add(LARGEST_ADJUSTMENT + 1) <= LARGEST_ADJUSTMENT + 1 => {
                    FrameState::Marker
                }
                _ => FrameState::symbolized_if(
                    run.rows[entry.cell.row].has_place_below
                        || shows_place(&text[number.span.end..]),
                ),
            };
            if frame.state == FrameState::Symbolized
                && let Some(answer) = run.earlier_answer(entry.cell, self.is_list)
            {
                frame = symbolized::answered(frame, answer);
            } else if frame.state == FrameState::Marker {
                (frame.address, frame.offset) = (None, None);
            }
            match frames.last_mut() {
                Some(caller) if entry.follows_gap && self.is_outermost_first => {
                    caller.link = Link::Gap
                }
                Some(_) if entry.follows_gap => frame.link = Link::Gap,
                _ => {}
            }
            frames.push(frame);
        }
        if self.is_outermost_first {
            frames.reverse();
        }
        frames.iter_mut().take(self.starts_exact.into()).for_each(|first| first.pc = PcKind::Exact);
        frames
    }
}
