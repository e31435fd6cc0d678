//! Works out which rank printed a frame.
//!
//! A frame's tag, its number and the frame itself are three writes, so ranks that fault together tear
//! each other's lines. Such ranks usually ran the same code, so they are taken to have the same
//! stack until a frame shows otherwise. From then on, only their addresses tell them apart.

use std::rc::Rc;

use crate::model::frame::{Frame, ModuleRef};
use crate::util::limits;

/// Load addresses are random, so two ranks seldom have a module within this distance.
const NEAR: u64 = 1 << 28;
/// The bits of an address that no load address changes.
const IN_PAGE: u64 = 0xfff;

#[derive(Clone, Default)]
pub struct Ranks {
    /// The one that was heard last comes last.
    ranks: Vec<Rank>,
    /// Frame numbers that have been printed, and whose frames have not.
    numbers: Vec<u32>,
    /// Two ranks have owed a frame at once.
    is_torn: bool,
    stacks_differ: bool,
}

#[derive(Clone)]
pub struct Rank {
    /// The tag that it had at first.
    pub name: Rc<[u8]>,
    pub tag: Rc<[u8]>,
    pub owes_frame: bool,
    is_confused: bool,
    /// How many frames it has.
    pub depth: u32,
    /// Those of its first frames.
    addresses: Vec<u64>,
    /// The module and the address of its latest frame.
    latest: Option<(Option<ModuleRef>, u64)>,
}

/// What speaks for a rank as the owner of a frame. A field counts only if those above it are equal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankClaim {
    /// Once the stacks differ: whether its latest frame is near, and whether any is.
    nearness: Option<(bool, bool)>,
    /// The number of its next frame has been printed.
    is_numbered: bool,
    /// Its latest frame does not have the same module at another address.
    agrees_with_latest: bool,
    precedent: Precedent,
    /// Ranks with equal stacks may have got each other's frames, so this counts for little.
    is_near: bool,
    owes_frame: bool,
}

/// What the ranks that are further on have had at a depth.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedent {
    OtherFrames,
    Nothing,
    SameFrame,
}

impl Ranks {
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    pub fn owe_frames(&self) -> bool {
        self.ranks.iter().any(|rank| rank.owes_frame || rank.depth == 0)
    }

    /// The names of the ranks whose frames may have gone to another's stack, each only once.
    pub fn newly_confused(&mut self) -> Vec<Rc<[u8]>> {
        if !self.is_torn || !self.stacks_differ {
            return Vec::new();
        }
        let mut names = Vec::new();
        for rank in self.ranks.iter_mut().filter(|rank| !rank.is_confused) {
            rank.is_confused = true;
            names.push(Rc::clone(&rank.name));
        }
        names
    }

    pub fn tagged(&mut self, tag: &[u8]) -> Option<&mut Rank> {
        self.ranks.iter_mut().rfind(|rank| *rank.tag == *tag)
    }

    pub fn hear_tag(&mut self, tag: &[u8]) {
        let known = self.ranks.iter().position(|rank| *rank.tag == *tag);
        let rank = known.map(|index| self.ranks.remove(index)).unwrap_or_else(|| Rank {
            name: tag.into(),
            is_confused: false,
            tag: tag.into(),
            owes_frame: true,
            depth: 0,
            addresses: Vec::new(),
            latest: None,
        });
        if self.ranks.len() >= limits::PROCESSES {
            self.ranks.remove(0);
        }
        self.ranks.push(Rank { owes_frame: true, ..rank });
    }

    pub fn hear_number(&mut self, number: u32) {
        if self.numbers.len() >= limits::PROCESSES {
            self.numbers.remove(0);
        }
        self.numbers.push(number);
    }

    /// Adds `frame` to the stack of the rank with the best claim to it.
    pub fn assign(&mut self, frame: &Frame) -> Option<&Rank> {
        let address = frame.address?;
        let owing =
            self.ranks.iter().rposition(|rank| rank.owes_frame).or(self.is_torn.then_some(0))?;
        self.is_torn |= self.ranks[..owing].iter().any(|rank| rank.owes_frame);
        let candidates = if self.is_torn { 0..self.ranks.len() } else { owing..owing + 1 };
        let (claim, index) = candidates
            .map(|index| (self.claim(&self.ranks[index], frame, address), index))
            .max()?;
        self.stacks_differ |= claim.precedent == Precedent::OtherFrames;
        // If it owes no frame, an earlier one that could have been either's went to the wrong rank.
        if !claim.owes_frame
            && let Ok([one, other]) = self.ranks.get_disjoint_mut([index, owing])
        {
            std::mem::swap(&mut one.tag, &mut other.tag);
            other.owes_frame = false;
        }

        let rank = &mut self.ranks[index];
        // While one rank speaks at a time, the latest number is this frame's, and any before it has lost its own.
        if !self.is_torn
            && let Some(&printed) = self.numbers.last()
        {
            rank.depth = rank.depth.max(printed);
            self.numbers.clear();
        }
        if let Some(at) = self.numbers.iter().position(|number| *number == rank.depth) {
            self.numbers.remove(at);
        } else {
            // The log lacks some of this rank's lines.
            self.numbers.pop();
        }
        rank.owes_frame = false;
        rank.depth = rank.depth.saturating_add(1);
        rank.latest = Some((frame.module.clone(), address));
        if rank.addresses.len() < limits::REPORTED_FRAMES {
            rank.addresses.push(address);
        }
        Some(rank)
    }

    fn claim(&self, rank: &Rank, frame: &Frame, address: u64) -> RankClaim {
        let lies_near = |other: &u64| other.abs_diff(address) < NEAR;
        let is_near = rank.addresses.iter().any(lies_near);
        let follows_latest = rank.latest.as_ref().is_some_and(|(_, at)| lies_near(at));
        let stays_in_module = rank.latest.as_ref().is_some_and(|(it, _)| *it == frame.module);
        let at_depth = self.ranks.iter().filter_map(|it| it.addresses.get(rank.depth as usize));
        let precedents = at_depth.map(|other| match (other ^ address) & IN_PAGE {
            0 => Precedent::SameFrame,
            _ if self.stacks_differ => Precedent::Nothing,
            _ => Precedent::OtherFrames,
        });
        RankClaim {
            nearness: self.stacks_differ.then_some((follows_latest, is_near)),
            is_numbered: self.numbers.contains(&rank.depth),
            agrees_with_latest: follows_latest || !stays_in_module,
            precedent: precedents.max().unwrap_or(Precedent::Nothing),
            is_near,
            owes_frame: rank.owes_frame,
        }
    }
}
