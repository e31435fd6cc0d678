//! Weighs all that speaks for and against a file's being the one that ran.
//!
//! | For it | Against it |
//! |---|---|
//! | the log's build id, the file's hash, or a Windows time stamp | another one |
//! | return addresses that follow calls | return addresses that follow none |
//! | a caller's call that leads to the frame's function | one that cannot lead there |
//! | the kernel's `Code:` bytes | other bytes, or a mapping of another size |
//! | symbols that lie where the log says | symbols that lie elsewhere |
//! | call sites at the return addresses, in a debug file | functions that list no call there |
//! | | an exact address inside an instruction |
//! | | another line than the log's own for a failed check |
//!
//! One clue against a file outweighs any for it but a build id. A file with no clue either way is
//! used and marked as unverified, unless `system` or `age` knows better.

use super::age;
use super::calls::{Ballot, starts_function};
use super::history::{History, LoadedFile};
use super::objection::Objection;
use super::pending::PendingTrace;
use super::position::{self, Spot, StatedSpots};
use super::testimony::CONVINCING;
use super::vote::Vote;
use super::wasm;
use crate::model::answer::Trust;
use crate::model::frame::{CodeBytes, LARGEST_ADJUSTMENT, Offset, PcKind};
use crate::symbols::resolve::{Module, Modules};

/// How a module came to be tried for some frames.
#[derive(Clone, Copy)]
pub enum Claim {
    Named {
        has_same_id: bool,
    },
    /// The frames name no module, and this many are tried.
    Unnamed {
        rivals: usize,
    },
}

/// A debugger or a relocation may have changed one in this many of the `Code:` bytes.
const CHANGED_BYTE_IN: usize = 12;

/// What a clue says: `Ok(true)` if it is in the file's favour, and `Err` with how they disagree.
type Clue = Result<bool, Objection>;

pub struct Evidence<'a> {
    pub trace: &'a PendingTrace<'a>,
    pub module: &'a Module,
    pub claim: Claim,
    pub stated: &'a StatedSpots,
    pub reading: &'a Ballot,
    /// How it disagrees with a line of source in the log.
    pub other_line: Option<Objection>,
}

impl Evidence<'_> {
    /// How far the file can be trusted, or why it is refused.
    pub fn verdict(&self, history: &mut History) -> Result<Trust, Objection> {
        if matches!(self.claim, Claim::Named { has_same_id: true }) {
            return Ok(Trust::BuildId);
        }
        if self.has_logged_hash()? {
            return Ok(Trust::BuildId);
        }
        let has_headlines_id = self.has_headlines_id()?;
        // Frames that name no module still have to show that they lie in this one.
        if has_headlines_id && matches!(self.claim, Claim::Named { .. }) {
            return Ok(Trust::BuildId);
        }
        let run = position::run_of(self.trace, self.module, &self.stated.spots);
        let is_odd_only_at_end = self.reading.against == 0 && self.reading.strays == 1;
        if is_odd_only_at_end && self.stated.objection.is_none() {
            // Each stack of a report may end in junk, and be too short to prove the file by itself.
            let calls = self.reading.votes.iter().filter_map(|(vote, _)| vote.return_address());
            history.testimony.add_fitting(self.module.id(), calls);
        }
        let objection = match self.weigh(history, run) {
            Ok(_) | Err(Objection::Newer) if has_headlines_id => return Ok(Trust::BuildId),
            Ok(trust) => {
                let earlier = run.1.and(history.verified.get(&run));
                return Ok(trust.max(earlier.copied().unwrap_or_default()));
            }
            Err(_) if self.trace.settings.no_verify && !self.trace.raw.is_guess() => {
                return Ok(Trust::Unchecked);
            }
            Err(Objection::Newer) => return Err(Objection::Newer),
            Err(objection) => objection,
        };
        let (reading, is_named) = (self.reading, matches!(self.claim, Claim::Named { .. }));
        // Frames that all lie outside it are those of another program with its name.
        let is_about_it =
            self.stated.spots.iter().any(|spot| position::is_inside(self.module, spot.offset));
        if is_about_it
            && !self.trace.raw.is_independent()
            && (reading.against > 0 || !reading.refutes)
            && self.stated.objection.is_none()
        {
            history.refuted.insert((run, is_named));
        }
        if (is_named || is_about_it) && !self.trace.raw.is_independent() {
            history.testimony.add_objection(self.module.id(), &objection);
        }
        self.trace.explain(|| objection.against(self.module).message.to_string());
        Err(objection)
    }

    /// ESP-IDF prints the hash of the whole ELF file.
    fn has_logged_hash(&self) -> Clue {
        let logged = self.trace.frames.iter().find_map(|frame| frame.file_hash.as_ref());
        // A file that holds none of the frames is not worth reading.
        let is_code = |spot: &Spot| self.module.image.code.contains(spot.offset);
        match logged.filter(|_| self.stated.spots.iter().any(is_code)) {
            Some(logged) if self.module.image.sha256().starts_with(&**logged) => Ok(true),
            Some(logged) if !self.trace.settings.no_verify => {
                Err(Objection::OtherHash(logged.clone()))
            }
            _ => Ok(false),
        }
    }

    /// A build id above a trace is that of the program, unless one of its libraries has it.
    fn has_headlines_id(&self) -> Clue {
        let (image, modules) = (&self.module.image, self.trace.modules);
        let Some((logged, own)) = self.trace.raw.build_id.zip(image.id.as_ref()) else {
            return Ok(false);
        };
        if image.has_id(logged) {
            return Ok(true);
        }
        let mut given = [Modules::operands, Modules::in_folders]
            .into_iter()
            .flat_map(|builds| &builds(modules).modules);
        let is_other_program = !self.module.in_system
            && !self.module.is_library()
            && own.0.len() == logged.0.len()
            && !self.trace.settings.no_verify
            && !given.any(|other| other.is_library() && other.image.has_id(logged));
        if is_other_program { Err(Objection::OtherId(logged.clone())) } else { Ok(false) }
    }

    /// What the call check holds against the file, unless other traces of the report outweigh it.
    fn astray(&self, history: &History) -> Option<Objection> {
        let (reading, spots) = (self.reading, &self.stated.spots);
        let is_inside = spots.iter().any(|spot| position::is_inside(self.module, spot.offset));
        if !reading.refutes {
            return None;
        } else if reading.unlisted > 1 {
            return Some(Objection::NoCallSites {
                astray: reading.unlisted,
                all: reading.unlisted + reading.fits,
            });
        } else if reading.against + reading.strays != 1 || !is_inside {
            let astray = reading.against + reading.strays + reading.patched;
            return Some(Objection::NoCalls { astray, all: astray + reading.fits });
        }
        let is_outweighed = reading.strays == 1
            && reading.patched == 0
            && history.testimony.proves(self.module.id());
        if reading.votes.contains(&(Vote::Stray, PcKind::Exact)) {
            return (!is_outweighed || self.trace.raw.is_independent())
                .then_some(Objection::InsideInstruction);
        }
        let is_innermost = reading.votes.first().is_some_and(|(vote, _)| *vote == Vote::Stray)
            && self.trace.is_innermost(spots[0].index);
        let is_at_end = reading.against == 0;
        (!is_outweighed).then_some(Objection::OneStray { is_innermost, is_at_end })
    }

    fn weigh(&self, history: &mut History, run: LoadedFile) -> Result<Trust, Objection> {
        let (stated, reading) = (self.stated, self.reading);
        let misfit =
            || stated.spots.iter().find_map(|it| wasm::check(self.trace, self.module, it).err());
        let objection = stated.objection.clone().or_else(misfit).or_else(|| self.astray(history));
        if let Some(objection) = objection.or(self.other_line.clone()) {
            return Err(objection);
        }
        let mut code_fits =
            reading.fits > 0 || reading.votes.iter().any(|(vote, _)| *vote == Vote::Trampoline);
        for (position, spot) in stated.spots.iter().enumerate() {
            code_fits |= self.fault_line(spot)?
                | self.own_caller(position)?
                | self.foreign_caller(position)?;
        }
        // Frames that named no module may have been another program's, at the same addresses.
        let was_refuted = history.refuted.contains(&(run, true))
            || (matches!(self.claim, Claim::Unnamed { .. })
                && history.refuted.contains(&(run, false)));
        if was_refuted && reading.fits < CONVINCING && !stated.spots.is_empty() {
            return Err(Objection::EarlierTrace);
        }
        if let Some(objection) = history.testimony.objection(self.module.id()) {
            // A stray address elsewhere leaves no doubt if this trace proves the file by itself.
            if objection.stands_alone() || reading.fits < CONVINCING {
                return Err(objection.clone());
            }
        }
        if age::is_newer_than_log(self.trace, self.module) == Some(true) && !stated.spots.is_empty()
        {
            self.demand_proof(history, run)?;
        }
        Ok(match (code_fits, stated.fitting_symbols > 0) {
            _ if reading.fits >= CONVINCING => Trust::Proved,
            (true, _) => Trust::Code,
            (false, true) => Trust::Symbols,
            (false, false) if self.trace.raw.is_independent() => Trust::Unchecked,
            (false, false) => Trust::Unverified,
        })
    }

    /// What a file that is newer than its log has to pass.
    fn demand_proof(&self, history: &mut History, run: LoadedFile) -> Result<(), Objection> {
        let (module, spots) = (self.module, &self.stated.spots);
        let is_proved = self.trace.raw.is_query()
            || history.testimony.has_proof(module.id())
            || (run.1.is_some_and(|bias| bias != 0) && history.verified.contains_key(&run))
            || spots.iter().any(|spot| self.fault_line(spot) == Ok(true))
            || spots.iter().any(|spot| wasm::check(self.trace, module, spot) == Ok(true))
            || age::is_beyond_luck(module, self.stated, self.reading);
        if !is_proved {
            return Err(Objection::Newer);
        }
        history.testimony.add_proof(module.id());
        Ok(())
    }

    /// Windows' time stamp, the kernel's `Code:` bytes, or else the size of the mapping that it names.
    fn fault_line(&self, spot: &Spot) -> Clue {
        let (frame, image) = (&self.trace.frames[spot.index], &self.module.image);
        if let Some((logged, own)) =
            frame.link_time.zip(image.link_time).filter(|&(logged, _)| logged != 0)
        {
            return (logged == own).then_some(true).ok_or(Objection::OtherLinkTime);
        }
        if let Some(CodeBytes { bytes, before }) =
            frame.code.as_deref().filter(|_| image.code.has_bytes())
        {
            let (head, tail) = bytes.split_at(*before);
            let earlier = head
                .iter()
                .rev()
                .zip(image.code.before(spot.offset).unwrap_or_default().iter().rev());
            let pairs: Vec<_> = tail
                .iter()
                .zip(image.code.from(spot.offset).unwrap_or_default())
                .chain(earlier)
                .collect();
            let changed = pairs.iter().filter(|(logged, own)| logged != own).count();
            let is_alike = !pairs.is_empty() && changed * CHANGED_BYTE_IN <= pairs.len();
            return is_alike.then_some(true).ok_or(Objection::OtherCode);
        }
        match frame.offset {
            Some(Offset::InCodeMapping { size, .. })
                if image.source.knows_segments()
                    && !image
                        .layout
                        .code_pages
                        .iter()
                        .any(|it| it.end - it.start == u64::from(size)) =>
            {
                Err(Objection::OtherMappingSize(size))
            }
            _ => Ok(false),
        }
    }

    /// The function of the frame at `position`, if the next frame in the log is its caller.
    fn called_function(&self, position: usize) -> Option<(u64, bool)> {
        if !self.module.image.source.sizes_cover_functions() {
            return None;
        }
        let (spot, (vote, pc)) = (self.stated.spots[position], self.reading.votes[position]);
        let (callee, caller) =
            (&self.trace.frames[spot.index], self.trace.frames.get(spot.index + 1)?);
        let is_plain = matches!((vote, pc), (Vote::For(..), _) | (Vote::Abstains, PcKind::Exact));
        // A return address at a function's first byte may be where a signal struck, in that function.
        let is_plain =
            is_plain && (pc == PcKind::Exact || !starts_function(self.module, spot.offset));
        // So may an address just before it, if the producer adjusts that of a signal too.
        let is_adjusted = self.reading.votes.iter().any(|(_, pc)| *pc == PcKind::Adjusted);
        let may_be_next = || {
            (1..=LARGEST_ADJUSTMENT)
                .any(|taken| starts_function(self.module, spot.offset.wrapping_add(taken)))
        };
        let is_plain = is_plain && !(pc == PcKind::Exact && is_adjusted && may_be_next());
        // Traces can follow one another with nothing between them, and start in the same printer.
        let starts_anew =
            caller.address.is_some() && caller.address == self.trace.frames[0].address;
        let is_adjacent =
            !self.trace.raw.is_independent() && !caller.link.is_broken() && !starts_anew;
        (is_plain && is_adjacent && callee.is_raw() && caller.is_raw() && !callee.is_in_kernel)
            .then_some(())?;
        let function =
            self.module.function_at(pc.lookup_address(spot.offset, self.module.image.arch))?;
        (function.name != b"_start").then_some((function.address, pc == PcKind::Exact))
    }

    /// A direct call from this module has to lead to the function of the frame above it.
    fn own_caller(&self, position: usize) -> Clue {
        let spots = &self.stated.spots;
        let target = match (spots.get(position + 1), self.reading.votes.get(position + 1)) {
            (Some(next), Some((Vote::For(call, _), _)))
                if next.index == spots[position].index + 1
                    && next.offset != spots[position].offset
                    && !call.indirect =>
            {
                call.target
            }
            _ => None,
        };
        match target.and_then(|target| Some((target, self.called_function(position)?))) {
            Some((target, function)) => self.leads_to(target, function),
            None => Ok(false),
        }
    }

    /// So does another module's call, whose stub names the function that it is for.
    fn foreign_caller(&self, position: usize) -> Clue {
        let caller = self
            .trace
            .placements
            .get(self.stated.spots[position].index + 1)
            .and_then(|it| it.position());
        let stub = caller
            .filter(|_| self.reading.fits == 0)
            .and_then(|it| it.module.stub_target(it.call?.0.target?));
        let Some((stub, function)) =
            stub.and_then(|stub| Some((stub, self.called_function(position)?)))
        else {
            return Ok(false);
        };
        let versions = self.module.functions_linked_as(stub.name);
        let clues = versions.iter().map(|version| self.leads_to(version.address, function));
        clues.max_by_key(|clue| clue.as_ref().ok().copied()).unwrap_or(Ok(false))
    }

    fn leads_to(&self, target: u64, (function, is_exact): (u64, bool)) -> Clue {
        let name = |address| {
            self.module.function_at(address).map(|it| {
                self.module
                    .demangler()
                    .function(&it.printable_name().into())
                    .function
                    .unwrap_or_default()
            })
        };
        if target == function
            || self.module.function_at(target).is_none_or(|it| it.address == function)
        {
            return Ok(target == function);
        }
        // A function that a signal interrupted may have no frame record yet, which hides its caller.
        match self.module.reaches(target, function, is_exact) {
            Some(false) => {
                let [called, found] =
                    [target, function].map(|at| name(at).unwrap_or_default().to_string());
                Err(Objection::CannotLead { called, found })
            }
            _ => Ok(false),
        }
    }
}
