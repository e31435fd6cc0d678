//! Frames of code that a virtual machine compiled or interprets.

use std::sync::Arc;

use super::spelling::Spelling;
use crate::answer::Answer;
use crate::config::Settings;
use crate::error::Error;
use crate::frame::{Frame, PcKind};
use crate::locate::Locator;

pub struct Managed;

impl Managed {
    pub fn new(_: &Settings, _: &Arc<Locator>, _: &Arc<Spelling>) -> Result<Self, Error> {
        Ok(Self)
    }

    /// The answer for a bytecode frame, or for one that names no module and lies in JIT code.
    pub fn answer(&self, _: &Frame, _: PcKind) -> Option<Answer> {
        None
    }
}
