//! Frames of code that a virtual machine compiled or interprets.

mod class_file;
mod class_path;
mod classes;
mod jar;
mod jit;
mod jitdump;
mod perf_map;
mod v8;

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use self::classes::Classes;
use self::jit::JitMaps;
use super::context::ModuleContext;
use crate::model::answer::{Answer, Reason};
use crate::model::error::Error;
use crate::model::frame::{Frame, PcKind, Subject};

pub struct Managed {
    classes: Classes,
    jit_maps: Arc<JitMaps>,
}

impl Managed {
    pub fn new(jit_maps: &[PathBuf], context: &Arc<ModuleContext>) -> Result<Self, Error> {
        Ok(Self {
            classes: Classes::new(Arc::clone(context)),
            jit_maps: JitMaps::open(jit_maps, Arc::clone(context))?.into(),
        })
    }

    /// With nothing known of any class. The JIT maps are one run's, so they stay.
    pub fn afresh(&self, context: &Arc<ModuleContext>) -> Self {
        Self { classes: Classes::new(Arc::clone(context)), jit_maps: Arc::clone(&self.jit_maps) }
    }

    /// `answer` for the frames of one trace. A class that one of them does not fit is not the
    /// one that ran, even if the others happen to fit it.
    pub fn for_trace<'a>(
        &'a self,
        frames: &'a [Frame],
    ) -> impl Fn(&Frame, PcKind) -> Option<Answer> + 'a {
        let refutation = |frame: &'a Frame| {
            let (class, answer) = (class_of(frame)?, self.answer(frame, frame.pc)?);
            (answer.unresolved.as_ref()?.reason == Reason::WrongBuild).then_some((class, answer))
        };
        let refuted: HashMap<&str, Answer> = frames.iter().filter_map(refutation).collect();
        move |frame, pc| match class_of(frame).and_then(|class| refuted.get(class)) {
            Some(refusal) => Some(Answer { pc, ..refusal.clone() }),
            None => self.answer(frame, pc),
        }
    }

    /// The answer for a bytecode frame, or for one that names no module and lies in JIT code.
    pub fn answer(&self, frame: &Frame, pc: PcKind) -> Option<Answer> {
        match &frame.subject {
            Subject::Bytecode(_) if !frame.is_raw() => None,
            Subject::Bytecode(bytecode) => Some(self.classes.answer(bytecode, pc)),
            Subject::Code => self.jit_maps.answer(frame, pc),
            Subject::Data => None,
        }
    }
}

fn class_of(frame: &Frame) -> Option<&str> {
    let Subject::Bytecode(bytecode) = &frame.subject else { return None };
    Some(&bytecode.class)
}

/// Reads `bytes` as each kind of file, and asks each piece of code in it for a line.
#[cfg(feature = "fuzzing")]
pub fn fuzz(bytes: &[u8]) {
    for (range, code) in jit::read(bytes).iter().take(64) {
        std::hint::black_box(code.lines.and_then(|lines| lines.at(range.end - range.start - 1)));
    }
    std::hint::black_box((class_file::ClassFile::read(bytes).is_ok(), jar::classes(bytes).is_ok()));
}
