//! What the lines above a stack say about it and its files.

use super::unread::UnreadLines;
use crate::log::parse::preface;
use crate::model::distance;
use crate::model::frame::BuildId;
use crate::model::headline::{Headline, Signal};
use crate::model::source::Location;

#[derive(Clone, Default)]
pub struct Preamble {
    /// The place in the source that a failed check has named.
    pub source_line: Option<Location>,
    /// The program's, most likely.
    pub build_id: Option<BuildId>,
    /// The latest headline is that of a fault.
    pub has_fault: bool,
    /// The lines since the latest that said any of that.
    quiet: u64,
    /// The lines since the latest that announced a stack.
    since_title: Option<u64>,
}

impl Preamble {
    /// Takes a line that holds no frame.
    pub fn line(&mut self, text: &[u8]) {
        self.pass(1);
        if preface::announces_stack(text) {
            self.since_title = Some(0);
        }
        if let Some(id) = preface::build_id(text) {
            (self.build_id, self.quiet) = (Some(id), 0);
        }
    }

    /// Takes so many lines that say nothing.
    pub fn pass(&mut self, lines: u64) {
        self.quiet += lines;
        self.since_title = self.since_title.map(|earlier| earlier + lines);
        if self.quiet > distance::REPORT {
            (self.source_line, self.build_id, self.has_fault) = (None, None, false);
        }
    }

    /// Whether a title came just above `lines`, which have only now ended, or among them.
    pub fn announces(&self, lines: &UnreadLines) -> bool {
        let length = lines.run.rows.last().map_or(0, |last| u64::from(last.line));
        self.since_title.is_some_and(|since| since <= length + 2 * distance::ADJACENT)
    }

    /// A handler reports the abort that follows a failed assertion, and names no line itself.
    pub fn headline(&mut self, headline: &Headline, text: &[u8]) {
        self.line(text);
        if headline.reporter.speaks_afterwards() {
            (self.source_line, self.build_id) = (None, None);
        } else if headline.location.is_some() {
            self.source_line.clone_from(&headline.location);
        }
        self.has_fault =
            matches!(headline.signal, Some(Signal::Segv | Signal::Bus | Signal::Ill | Signal::Fpe));
        self.quiet = 0;
    }
}
