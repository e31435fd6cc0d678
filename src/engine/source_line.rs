//! A line of source in the log itself, which has to agree with the frame that it belongs to.
//!
//! A failed assertion, a panic and a finding of UBSan all name their own line. That line belongs to
//! the frame which calls the function that reports it.

use super::calls::Ballot;
use super::objection::Objection;
use super::pending::PendingTrace;
use super::position::Spot;
use super::vote::Vote;
use crate::model::source::Location;
use crate::symbols::image::call;
use crate::symbols::resolve::Module;
use crate::util::text::base_name;

/// Parts of the linker's names of the functions that report such a line.
const REPORTERS: [&str; 7] = [
    "__assert",
    "_wassert",
    "__ubsan_handle_",
    "4core9panicking",
    "3std9panicking",
    "unwrap_failed",
    "expect_failed",
];
/// Frames above the first in the user's code are the reporter's own, and are fewer than this.
const REPORTER_FRAMES: usize = 24;
/// No assertion takes more lines.
const STATEMENT_LINES: u32 = 16;

/// A frame whose call serves several lines, with an address in the code of the one that ran.
pub struct SharedCall {
    pub index: usize,
    pub address: u64,
}

/// `Ok(None)` if `module` agrees with the log's line, or if that is not about any of its frames.
pub fn check(
    trace: &PendingTrace<'_>,
    module: &Module,
    spots: &[Spot],
    reading: &Ballot,
) -> Result<Option<SharedCall>, Objection> {
    let Some(logged) = trace.raw.source_line.filter(|logged| logged.line > 0) else {
        return Ok(None);
    };
    let is_in_file = |place: &Location| {
        base_name(place.file.path.as_bytes()) == base_name(logged.file.path.as_bytes())
    };
    let address = |position: usize| {
        reading.votes[position].1.lookup_address(spots[position].offset, module.image.arch)
    };
    let lines = |position: usize| -> Vec<u32> {
        let lookup = module.lookup(address(position));
        let places = lookup.frames.iter().filter_map(|frame| frame.location.as_ref());
        places.filter(|place| is_in_file(place)).map(|place| place.line).collect()
    };
    let mut positions = 0..spots.len().min(REPORTER_FRAMES);
    // A Rust function can have its caller's line reported in place of its own.
    if positions.clone().any(|position| lines(position).contains(&logged.line)) {
        return Ok(None);
    }
    let owner =
        positions.find(|&it| !lines(it).is_empty() && calls_reporter(module, spots, reading, it));
    let Some(owner) = owner else { return Ok(None) };
    let line = lines(owner)[0];
    let Some(function) = module.function_at(address(owner)) else { return Ok(None) };
    let extent = function.address..function.address.saturating_add(function.size);
    let mut places = module.debug_info().map(|it| it.places_in(extent)).unwrap_or_default();
    places.retain(|(_, place)| is_in_file(place));

    let code = module.image.code.from(function.address).unwrap_or_default();
    let code = &code[..code.len().min(function.size as usize)];
    // An assertion passes its line as a number, and other checks keep theirs with a column.
    let may_report = |line| code.is_empty() || call::may_load(module.image.arch, code, line);

    // The call of a long assertion has its first line, and clang's message has its last.
    let is_below = line > 0 && (line..line.saturating_add(STATEMENT_LINES)).contains(&logged.line);
    let has_code_between =
        places.iter().any(|(_, place)| place.line > line && place.line <= logged.line);
    if logged.column == 0
        && is_below
        && may_report(logged.line)
        && !(has_code_between && may_report(line))
    {
        return Ok(None);
    }
    // An optimizer lets two checks share one call, which then has the line of either or of neither.
    let is_check = |place: &Location| match logged.column {
        0 => may_report(logged.line),
        column => place.column == column,
    };
    match places.iter().rfind(|(_, place)| place.line == logged.line && is_check(place)) {
        Some(&(address, _)) => Ok(Some(SharedCall { index: spots[owner].index, address })),
        None if line == 0 => Ok(None),
        None => Err(Objection::OtherLine { logged: logged.line, own: line }),
    }
}

/// Whether the frame at `position` calls a function that reports a line.
fn calls_reporter(module: &Module, spots: &[Spot], reading: &Ballot, position: usize) -> bool {
    let Vote::For(call, end) = reading.votes[position].0 else { return false };
    let is_reporter = |name: &str| REPORTERS.iter().any(|part| name.contains(part));
    let above =
        position.checked_sub(1).filter(|&above| spots[above].index + 1 == spots[position].index);
    let inside_callee = call.target.or(above.map(|above| spots[above].offset.wrapping_sub(1)));
    let symbol =
        inside_callee.and_then(|at| module.stub_target(at).or_else(|| module.function_at(at)));
    match symbol {
        Some(symbol) => is_reporter(&symbol.printable_name()),
        None => {
            let callee = module.debug_info().and_then(|it| it.callee(end));
            callee.is_some_and(|it| it.function.symbol_name().is_some_and(|name| is_reporter(name)))
        }
    }
}
