//! Reasoning over a whole trace: which file ran, where it was loaded, and what is missing.

mod answers;
mod base;
mod calls;
mod choose;
mod fit;
mod pending;
mod position;
mod tail;
mod unnamed;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use self::answers::Answerer;
use self::pending::PendingTrace;
use crate::image::call::Call;
use crate::model::answer::{Answer, BaseSource, Unresolved};
use crate::model::frame::{Frame, PcKind, Subject};
use crate::model::process::Process;
use crate::resolve::{Candidates, Module, ModuleId, Modules, lookup_address};

/// Load addresses kept for each module; older runs are searched for again.
const REMEMBERED_BASES: usize = 64;

/// A trace, or the latest part of one.
pub struct RawTrace<'a> {
    pub frames: &'a [Frame],
    /// How deep in its stack the first frame lies.
    pub depth: usize,
    pub process: &'a Process,
    /// The frames are single addresses, which say nothing about each other or the file.
    pub independent: bool,
}

/// Where a frame lies.
#[derive(Clone)]
pub struct Position {
    pub module: Arc<Module>,
    /// The printed address, in the module's own address space.
    pub offset: u64,
    pub base_source: BaseSource,
    pub pc: PcKind,
    /// The call that was seen there, and the address after it.
    call: Option<(Call, u64)>,
    is_trampoline: bool,
}

impl Position {
    pub fn lookup_address(&self) -> u64 {
        lookup_address(self.offset, self.pc, self.module.image.arch)
    }
}

#[derive(Clone, Default)]
enum Outcome {
    #[default]
    Open,
    Placed(Position),
    Unresolved(Unresolved),
    Answered(Box<Answer>),
}

/// What the trace as a whole says about one frame.
#[derive(Clone, Default)]
pub struct Placement {
    outcome: Outcome,
    named: Option<Arc<Candidates>>,
}

impl Placement {
    pub fn place(&self) -> Option<&Position> {
        match &self.outcome {
            Outcome::Placed(place) => Some(place),
            _ => None,
        }
    }
}

/// The file that ran, or why none will do.
type Verdict = Result<Arc<Module>, Unresolved>;

/// A file, with the bias that it had in a trace.
type Run = (ModuleId, Option<u64>);

/// Places the traces of one log, in order: a later one may lean on an earlier one.
pub struct Engine<'a> {
    modules: &'a Modules,
    /// The latest first.
    biases: HashMap<ModuleId, VecDeque<u64>>,
    /// Files that an earlier trace refuted, and whether its frames named them.
    refuted: HashSet<(Run, bool)>,
    /// What the latest trace made of each module. The entry keeps its key's address in use.
    verdicts: HashMap<*const Candidates, (Arc<Candidates>, Verdict)>,
}

impl<'a> Engine<'a> {
    pub fn new(modules: &'a Modules) -> Self {
        Self {
            modules,
            biases: HashMap::default(),
            refuted: HashSet::default(),
            verdicts: HashMap::default(),
        }
    }

    pub fn place(&mut self, request: &RawTrace<'_>) -> Vec<Placement> {
        let mut stack = PendingTrace::new(self.modules, request);
        for (candidates, members) in stack.modules() {
            self.place_named(&mut stack, &candidates, &members);
        }
        let managed = self.modules.managed.for_trace(request.frames);
        let mut unnamed = Vec::new();
        for (index, frame) in request.frames.iter().enumerate() {
            if stack.placements[index].named.is_some()
                && !matches!(frame.subject, Subject::Bytecode(_))
            {
                continue;
            }
            match managed(frame, stack.pc(index)) {
                Some(answer) => {
                    stack.placements[index].outcome = Outcome::Answered(Box::new(answer))
                }
                None if frame.address.is_some()
                    || frame.offset.is_some()
                    || frame.symbol.is_some() =>
                {
                    unnamed.push(index)
                }
                None => {}
            }
        }
        if unnamed.iter().any(|&index| request.frames[index].is_raw()) {
            self.place_unnamed(&mut stack, &unnamed);
        }
        stack.placements
    }

    fn remember(&mut self, module: &Module, bias: u64, source: BaseSource) {
        let biases = self.biases.entry(module.id()).or_default();
        if biases.contains(&bias) {
            return;
        }
        biases.truncate(REMEMBERED_BASES - 1);
        biases.push_front(bias);
        self.modules.settings.messages.explain(|| {
            let base = module.image.layout.extent.start.wrapping_add(bias);
            format!("{}: used, loaded at {base:#x} (base source: {})", module.path, source.name())
        });
    }
}
