//! What the engine is asked about.

use std::sync::Arc;
use std::time::SystemTime;

use crate::model::frame::{BuildId, Frame};
use crate::model::module_map::ModuleMap;
use crate::model::source::Location;
use crate::symbols::resolve::Module;

/// What some frames are, and so how they are judged.
#[derive(Clone, Copy, Default)]
pub enum Question<'a> {
    /// Each frame is evidence for the others, and for or against the files.
    #[default]
    Stack,
    /// A stack whose format is only guessed, so every file has to prove that it ran. Placing it
    /// may cost `effort` at most, in addresses that are checked for a call.
    Guess { effort: Option<u64> },
    /// A remark on a stack, which goes by the verdict on that.
    Remark,
    /// An address that the user asks about, and so vouches for the file.
    Address,
    /// Addresses in a file that the caller has chosen.
    InFile(&'a Arc<Module>),
}

/// A trace, or the latest part of one.
#[derive(Clone, Copy, Default)]
pub struct RawTrace<'a> {
    /// Innermost first.
    pub frames: &'a [Frame],
    /// This many frames at the start have had their answers, and are here only as evidence.
    pub answered: usize,
    /// How deep in its stack the first frame lies.
    pub depth: usize,
    /// The modules that the log has announced.
    pub map: Option<&'a ModuleMap>,
    pub question: Question<'a>,
    /// The place in the source that its headline names.
    pub source_line: Option<&'a Location>,
    /// A build id that the lines above it give, without saying whose it is.
    pub build_id: Option<&'a BuildId>,
    /// Its headline says that an instruction has faulted.
    pub follows_fault: bool,
    /// When its log was last written to, if that is known.
    pub written_at: Option<SystemTime>,
}

impl<'a> RawTrace<'a> {
    pub fn stack(frames: &'a [Frame]) -> Self {
        Self { frames, ..Self::default() }
    }

    pub fn single(frame: &'a Frame) -> Self {
        Self { question: Question::Address, ..Self::stack(std::slice::from_ref(frame)) }
    }

    pub fn in_module(module: &'a Arc<Module>, frames: &'a [Frame]) -> Self {
        Self { question: Question::InFile(module), ..Self::stack(frames) }
    }

    /// Whether the frames are single addresses, which say nothing about each other or the file.
    pub fn is_independent(&self) -> bool {
        !matches!(self.question, Question::Stack | Question::Guess { .. })
    }

    pub fn is_query(&self) -> bool {
        matches!(self.question, Question::Address | Question::InFile(_))
    }

    pub fn is_guess(&self) -> bool {
        matches!(self.question, Question::Guess { .. })
    }
}
