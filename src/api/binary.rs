//! Addresses in one file that the caller chose.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::engine::{Engine, RawTrace};
use crate::model::answer::Answer;
use crate::model::frame::{Frame, PcKind};
use crate::symbols::resolve::{Module, Modules};

/// A binary or debug file that [`Symbolizer::open`](crate::Symbolizer::open) has opened.
///
/// Its addresses are the file's own, as `nm` prints them and `addr2line` takes them. A separate
/// debug file is found and read when the first address is looked up. After a rebuild, open it again.
///
/// It owns what it needs and outlives its `Symbolizer`, so a struct can keep a `Binary<'static>`.
///
/// ```
/// # use trace_symbolizer::{PcKind, Symbolizer};
/// let symbolizer = Symbolizer::builder().build()?;
/// let library = symbolizer.open("testdata/matrix/gcc-O2-pie/libwork.so")?;
/// let answer = library.lookup(0x1268, PcKind::Return);
/// let names: Vec<_> = answer.source_frames().iter().filter_map(|f| f.function()).collect();
/// assert_eq!(names, ["scan_inner", "scan_middle", "scan_outer", "parse"]);
/// # Ok::<(), trace_symbolizer::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Binary<'a> {
    pub(super) modules: Arc<Modules>,
    pub(super) lifetime: PhantomData<&'a ()>,
    pub(super) module: Arc<Module>,
}

impl Binary<'_> {
    /// The functions at `address`.
    pub fn lookup(&self, address: u64, pc: PcKind) -> Answer {
        self.lookup_all(&[address], pc).pop().unwrap_or_default()
    }

    /// One answer for each of `addresses`, in their order. This uses all cores, so it is faster
    /// than looking them up one by one.
    pub fn lookup_all(&self, addresses: &[u64], pc: PcKind) -> Vec<Answer> {
        /// Frames that are made at once, which bounds the memory besides the answers.
        const BATCH: usize = 1 << 15;
        let engine = Engine::new(Arc::clone(&self.modules));
        let mut answers = Vec::new();
        for batch in addresses.chunks(BATCH) {
            let frames: Vec<_> = batch.iter().map(|&at| Frame::new(pc).with_offset(at)).collect();
            let trace = [RawTrace::in_module(&self.module, &frames)];
            answers.extend(engine.symbolize(&trace).into_iter().flatten());
        }
        answers
    }

    /// The file's ELF build id or Mach-O UUID, or its PDB's GUID and age.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.module.image.id.as_ref().map(|id| id.0.as_slice())
    }
}

impl fmt::Debug for Binary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary").field("path", &self.module.path).finish_non_exhaustive()
    }
}
