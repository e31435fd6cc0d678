//! What the engine is asked about.

use std::sync::Arc;

use crate::model::frame::Frame;
use crate::model::process::Process;
use crate::symbols::resolve::Module;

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
    pub process: Option<&'a Process>,
    /// The frames are single addresses, which say nothing about each other or the file.
    pub independent: bool,
    /// The user asks about them, and so vouches for the file.
    pub is_query: bool,
    /// Its format is only guessed, so every file has to prove that it ran.
    pub is_guess: bool,
    /// The most that it may cost to place, in addresses that are checked for a call.
    pub effort: Option<u64>,
    /// The caller has chosen this file, and each frame's offset is an address in it.
    pub module: Option<&'a Arc<Module>>,
}

impl<'a> RawTrace<'a> {
    pub fn stack(frames: &'a [Frame]) -> Self {
        Self { frames, ..Self::default() }
    }

    pub fn single(frame: &'a Frame) -> Self {
        Self { independent: true, is_query: true, ..Self::stack(std::slice::from_ref(frame)) }
    }

    pub fn in_module(module: &'a Arc<Module>, frames: &'a [Frame]) -> Self {
        Self { independent: true, is_query: true, module: Some(module), ..Self::stack(frames) }
    }
}
