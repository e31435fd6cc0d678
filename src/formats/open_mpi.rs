//! Open MPI's signal handler, which prints glibc's frames behind `[host:pid] [ 3] `.
//!
//! Each of those three parts is a write of its own, so ranks that fault together tear each other's
//! lines. A frame is then given to the rank whose own frames lie near it, or for which it is the next
//! one that another rank had.

use std::rc::Rc;

use super::{backtrace_symbols, fatal};
use crate::model::crash::{Crash, Reporter};
use crate::parse::cursor::{Cursor, split_number};
use crate::parse::{
    Countdown, Event, FrameFormat, FrameMatch, Heading, Headline, Inlines, LogFormat, Number,
};
use crate::util::limits;

const OPENING: &str = "*** Process received signal ***";
/// Load addresses are random, so two ranks seldom have a module within this distance.
const NEAR: u64 = 1 << 28;

/// A copy of a torn line would repeat other ranks' tags.
static TORN: FrameFormat =
    FrameFormat::new(backtrace_symbols::FRAME.format, backtrace_symbols::FRAME.write)
        .inlines(Inlines::SameLine)
        .starting_in_printer();

#[derive(Clone, Default)]
pub struct OpenMpi {
    /// The one that was heard last comes last.
    ranks: Vec<Rank>,
    /// Two ranks have owed a frame at once.
    is_torn: bool,
    countdown: Countdown,
}

#[derive(Clone)]
struct Rank {
    /// With whatever stood before the tag when it was first seen.
    prefix: Rc<[u8]>,
    tag: Rc<[u8]>,
    owes_frame: bool,
    /// Those of its first frames.
    addresses: Vec<u64>,
    /// The address of its latest frame.
    latest: Option<u64>,
    count: u32,
}

impl LogFormat for OpenMpi {
    fn literals(&self) -> Vec<&'static str> {
        vec![OPENING, "] Signal: ", "] [ 0] "]
    }

    fn expects_more(&self) -> bool {
        self.countdown.is_running()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if !self.countdown.tick() {
            *self = Self::default();
        }
        let starts_part = |it: &Cursor<'_>| tag(*it).is_some() || number(*it).is_some();
        let first = Cursor::at_each(line, "[").find(starts_part);
        let (mut cursor, mut tags) = (first.unwrap_or(Cursor::new(line, 0)), Vec::new());
        while let Some(next) = tag(cursor)
            .inspect(|next| tags.push(&line[cursor.at..next.at]))
            .or_else(|| number(cursor))
        {
            cursor = next;
        }
        let signal = cursor.rest().strip_prefix(b"Signal: ").and_then(fatal::described);
        let starts_report =
            signal.is_some() || cursor.sees(OPENING) || cursor.before().ends_with(b"] [ 0] ");
        if self.ranks.is_empty() && !starts_report {
            return;
        }
        let outer = first.map_or(&[][..], |first| first.before());
        tags.iter().for_each(|tag| self.hear(outer, tag));

        if let Some(mut found) = backtrace_symbols::frame(line) {
            let printed = cursor
                .before()
                .strip_suffix(b"] ")
                .and_then(|it| split_number(it, "", 10))
                .map(|(_, number)| number);
            let address = found.frame.address.unwrap_or(0);
            let Some(rank) = self.owner(address, printed) else { return };
            if tags.len() != 1 || *tags[0] != *rank.tag {
                found.frame_format = &TORN;
            }
            let number = Some(Number { value: rank.count, span: 0..0 });
            rank.take(address);
            events.extend([
                Event::Prefix(rank.prefix.to_vec()),
                FrameMatch { number, ..found }.into(),
            ]);
        } else if let Some(rank) = self.ranks.last_mut().filter(|_| !tags.is_empty()) {
            // A message is written together with its tag.
            rank.owes_frame = false;
            events.extend(signal.into_iter().flat_map(|signal| {
                let crash =
                    Crash { producer: "open-mpi", ..Crash::signal(signal, Reporter::Handler) };
                let headline = Some(Headline { crash, start: cursor.at, is_notice: false });
                [
                    Event::Prefix(rank.prefix.to_vec()),
                    Heading { headline, ..Heading::default() }.into(),
                ]
            }));
        }
        if !events.is_empty() || (starts_report && !tags.is_empty()) {
            self.countdown.start();
        }
    }
}

impl OpenMpi {
    fn hear(&mut self, outer: &[u8], tag: &[u8]) {
        let known = self
            .ranks
            .iter()
            .position(|rank| *rank.tag == *tag)
            .map(|index| self.ranks.remove(index));
        let new = || Rank {
            prefix: [outer, tag].concat().into(),
            tag: tag.into(),
            owes_frame: true,
            addresses: Vec::new(),
            latest: None,
            count: 0,
        };
        if self.ranks.len() >= limits::OPEN_TRACES {
            self.ranks.remove(0);
        }
        self.ranks.push(Rank { owes_frame: true, ..known.unwrap_or_else(new) });
    }

    /// `number` is the one that stands just before the frame.
    fn owner(&mut self, address: u64, number: Option<u64>) -> Option<&mut Rank> {
        let owing =
            self.ranks.iter().rposition(|rank| rank.owes_frame).or(self.is_torn.then_some(0))?;
        self.is_torn |= self.ranks[..owing].iter().any(|rank| rank.owes_frame);
        let is_near = |other: &u64| other.abs_diff(address) < NEAR;
        // Ranks run the same code, which lies at the same place in a page.
        let has_at = |rank: &Rank, depth: u32| {
            rank.addresses.get(depth as usize).is_some_and(|it| (it ^ address) & 0xfff == 0)
        };
        let likelihood = |rank: &Rank| {
            let is_due = self.ranks.iter().any(|other| has_at(other, rank.count));
            let is_numbered = number == Some(rank.count.into());
            (
                rank.latest.as_ref().is_some_and(is_near),
                is_due,
                rank.addresses.iter().any(is_near),
                is_numbered,
                rank.count > 0,
                rank.owes_frame,
            )
        };
        let ranks =
            self.ranks.iter().enumerate().filter(|(index, _)| self.is_torn || *index == owing);
        let (index, rank) = ranks.max_by_key(|(_, rank)| likelihood(rank))?;
        // If it owes no frame, an earlier one that could have been either's went to the wrong rank.
        if !rank.owes_frame
            && let Ok([one, other]) = self.ranks.get_disjoint_mut([index, owing])
        {
            std::mem::swap(&mut one.tag, &mut other.tag);
            other.owes_frame = false;
        }
        Some(&mut self.ranks[index])
    }
}

impl Rank {
    fn take(&mut self, address: u64) {
        (self.owes_frame, self.count, self.latest) =
            (false, self.count.saturating_add(1), Some(address));
        if self.addresses.len() < limits::REPORTED_FRAMES {
            self.addresses.push(address);
        }
    }
}

/// A cursor after the `[host:pid] ` that is here.
fn tag(mut cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    cursor.expect("[")?;
    let (host, _) = split_number(cursor.take_while(|byte| !b" []".contains(&byte)), ":", 10)?;
    (cursor.eat("] ") && !host.contains(&b':') && !host.iter().all(u8::is_ascii_digit))
        .then_some(cursor)
}

/// A cursor after the `[ 3] ` that is here.
fn number(mut cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let is_number =
        matches!(cursor.rest(), [b'[', b' ' | b'1'..=b'9', b'0'..=b'9', b']', b' ', ..]);
    cursor.at += "[ 3] ".len();
    is_number.then_some(cursor)
}
