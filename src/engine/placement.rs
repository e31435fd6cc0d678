//! Where each frame of a trace lies, or why that is not known.

use std::sync::Arc;

use crate::model::answer::{Answer, BaseSource, Trust, Unresolved};
use crate::model::frame::PcKind;
use crate::symbols::image::call::Call;
use crate::symbols::resolve::{Candidates, Module};

/// Where a frame lies.
#[derive(Clone)]
pub struct Site {
    pub module: Arc<Module>,
    /// The printed address, in the module's own address space.
    pub offset: u64,
    pub base_source: BaseSource,
    pub pc: PcKind,
    /// What is added to `offset` for the lookup, where that does not lie in the code that ran.
    pub shift: u64,
    /// The call that was seen there, and the address after it.
    pub call: Option<(Call, u64)>,
    pub is_trampoline: bool,
    pub trust: Trust,
}

impl Site {
    pub fn lookup_address(&self) -> u64 {
        self.pc.lookup_address(self.offset, self.module.image.arch).wrapping_add(self.shift)
    }
}

#[derive(Clone, Default)]
pub enum Placing {
    #[default]
    Open,
    Placed(Site),
    Unresolved(Unresolved),
    Answered(Box<Answer>),
}

/// What the trace as a whole says about one frame.
#[derive(Clone, Default)]
pub struct Placement {
    pub outcome: Placing,
    pub named: Option<Arc<Candidates>>,
}

impl Placement {
    pub fn position(&self) -> Option<&Site> {
        match &self.outcome {
            Placing::Placed(place) => Some(place),
            _ => None,
        }
    }
}
