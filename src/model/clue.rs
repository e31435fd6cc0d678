//! What a line adds to a crash, although it is neither a headline nor a frame.

use super::headline::Headline;
use super::prefix::{Moment, Prefix};

#[derive(Clone)]
pub enum Hint {
    /// It goes on with the headline just above it. Either text may be empty. Both are safe to print.
    Reason { subject: String, message: String },
    /// Prose can have its words too, so it is a headline only if a stack follows at once.
    Headline(Box<Headline>),
}

#[derive(Clone)]
pub struct Clue {
    pub hint: Hint,
    /// The writer of its line, as far as that is sure.
    pub origin: Prefix,
    pub at: Moment,
    /// Its line in the log, from 1.
    pub log_line: u64,
}
