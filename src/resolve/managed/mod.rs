//! Frames of code that a virtual machine compiled or interprets.

mod class_file;
mod class_path;
mod classes;
mod jar;
mod jit;
mod jitdump;
mod perf_map;
mod v8;

use std::sync::Arc;

use self::classes::Classes;
use self::jit::JitMaps;
use super::spelling::Spelling;
use crate::answer::Answer;
use crate::config::Settings;
use crate::error::Error;
use crate::frame::{Frame, PcKind, Subject};
use crate::locate::Locator;

pub struct Managed {
    classes: Classes,
    jit_maps: JitMaps,
}

impl Managed {
    pub fn new(
        settings: &Settings,
        locator: &Arc<Locator>,
        spelling: &Arc<Spelling>,
    ) -> Result<Self, Error> {
        let (locator, messages) = (Arc::clone(locator), settings.messages.clone());
        Ok(Self {
            classes: Classes::new(locator, Arc::clone(spelling), messages),
            jit_maps: JitMaps::open(&settings.jit_maps, Arc::clone(spelling))?,
        })
    }

    /// The answer for a bytecode frame, or for one that names no module and lies in JIT code.
    pub fn answer(&self, frame: &Frame, pc: PcKind) -> Option<Answer> {
        match &frame.subject {
            Subject::Bytecode(_) if frame.complete => None,
            Subject::Bytecode(bytecode) => Some(self.classes.answer(bytecode, pc)),
            Subject::Code => self.jit_maps.answer(frame, pc),
            Subject::Data => None,
        }
    }
}

/// Reads `bytes` as each kind of file, and asks each piece of code in it for a line.
#[cfg(feature = "fuzzing")]
pub fn fuzz(bytes: &[u8]) {
    for (range, code) in jit::read(bytes).iter().take(64) {
        std::hint::black_box(code.lines.and_then(|lines| lines.at(range.end - range.start - 1)));
    }
    std::hint::black_box((class_file::Class::read(bytes).is_ok(), jar::classes(bytes).is_ok()));
}
