//! Time as a clue: a file that was written after its log may well have been rebuilt since.
//!
//! It may also just have been copied or unpacked, so it is not refused. It only has to be proved, to
//! the standard that an inferred load address has to meet.

use std::time::Duration;

use super::base::{NEGLIGIBLE, chance};
use super::calls::Ballot;
use super::pending::PendingTrace;
use super::position::{Spot, StatedSpots};
use super::vote::Vote;
use crate::model::frame::PcKind;
use crate::symbols::image::call::Boundary;
use crate::symbols::resolve::Module;

/// Files that are checked out or copied together get times that are this close, in any order.
const SAME_MOMENT: Duration = Duration::from_secs(1);
/// How often a symbol of another build lies where the log says, and fits its offset.
const SYMBOL_CHANCE: f64 = 0.02;
/// So many frames leave no doubt even in code that is nothing but calls, and save working it out.
const AMPLE_FITS: usize = 8;

/// Whether `module` was written after the log. `None` if the time of either is not known.
pub fn is_newer_than_log(trace: &PendingTrace<'_>, module: &Module) -> Option<bool> {
    let later_by = module.image.written_at?.duration_since(trace.raw.written_at?);
    Some(later_by.is_ok_and(|later_by| later_by > SAME_MOMENT))
}

/// Whether luck cannot explain how well `module` fits.
pub fn is_beyond_luck(module: &Module, stated: &StatedSpots, reading: &Ballot) -> bool {
    let by_symbols = SYMBOL_CHANCE.powi(stated.fitting_symbols.min(AMPLE_FITS) as i32);
    reading.fits >= AMPLE_FITS || by_symbols * chance(module, &stated.spots, reading) <= NEGLIGIBLE
}

/// Whether `spot` is where a program faulted, and `module` has an instruction there that
/// cannot. The function that crashed is the likeliest to have been edited, and no call checks it.
pub fn cannot_have_faulted(
    trace: &PendingTrace<'_>,
    module: &Module,
    spot: &Spot,
    vote: (Vote, PcKind),
) -> bool {
    let follows_handler = trace.frames[spot.index].pc != PcKind::Exact;
    vote.1 == PcKind::Exact
        && vote.0 != Vote::Trampoline
        && (follows_handler || (trace.raw.follows_fault && trace.is_innermost(spot.index)))
        && is_newer_than_log(trace, module) == Some(true)
        && module.boundary_at(spot.offset) == Some(Boundary::Harmless)
}
