//! What the lines above a stack say about its files.

use crate::log::parse::build_id;
use crate::model::distance;
use crate::model::frame::BuildId;
use crate::model::headline::Headline;
use crate::model::source::Location;

#[derive(Clone, Default)]
pub struct Preamble {
    /// The place in the source that a failed check has named.
    pub source_line: Option<Location>,
    /// The program's, most likely.
    pub build_id: Option<BuildId>,
    /// The lines since the latest that said anything.
    quiet: u64,
}

impl Preamble {
    /// Takes a line that holds no frame.
    pub fn line(&mut self, text: &[u8]) {
        self.quiet += 1;
        if let Some(id) = build_id::named_in(text) {
            (self.build_id, self.quiet) = (Some(id), 0);
        } else if self.quiet > distance::REPORT {
            *self = Self::default();
        }
    }

    /// A handler reports the abort that follows a failed assertion, and names no line itself.
    pub fn headline(&mut self, headline: &Headline, text: &[u8]) {
        self.line(text);
        if headline.reporter.speaks_afterwards() {
            *self = Self::default();
        } else if headline.location.is_some() {
            (self.source_line, self.quiet) = (headline.location.clone(), 0);
        }
    }
}
