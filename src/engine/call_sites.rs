//! The call check for a debug file without its binary. It has no code, but optimized functions list
//! their calls, and its symbols show where any function lies.

use super::pending::PendingTrace;
use super::vote::Vote;
use crate::symbols::image::Listed;
use crate::symbols::image::call::{self, Call};
use crate::symbols::resolve::Module;

/// The vote of the frame `index`, which stands for one of `returns`. `None` if it surely follows no call.
pub fn vote(
    trace: &PendingTrace<'_>,
    module: &Module,
    index: usize,
    returns: impl Iterator<Item = u64>,
) -> Option<Vote> {
    let has_id =
        trace.placements[index].named.as_ref().is_some_and(|it| it.wanted.build_id.is_some());
    // On some other processors, a call site ends an instruction later than its call does.
    let is_checked =
        !has_id && !trace.frames[index].is_in_kernel && call::is_supported(module.image.arch);
    let debug_info = if is_checked { module.debug_info() } else { None };
    let Some(debug_info) = debug_info else {
        return Some(Vote::Abstains);
    };
    let has_every_function =
        module.image.source.sizes_cover_functions() && module.debug_image().has_all_symbols;
    let mut vote = None;
    for end in returns {
        match debug_info.lists_call(end) {
            Listed::Yes => {
                let target = debug_info.callee(end).and_then(|callee| callee.entry);
                return Some(Vote::For(Call { target, indirect: target.is_none() }, end));
            }
            Listed::No => {}
            Listed::Unlikely => vote = vote.or(Some(Vote::Unlisted)),
            Listed::Unknown
                if has_every_function && module.lookup(end.wrapping_sub(1)).frames.is_empty() => {}
            Listed::Unknown => vote = Some(Vote::Abstains),
        }
    }
    vote
}
