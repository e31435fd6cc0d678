//! Where a module's calls end, and where its instructions begin.

use std::sync::atomic::Ordering;

use super::module::Module;
use crate::model::frame::PcKind;
use crate::symbols::image::WasmEffect;
use crate::symbols::image::call::{self, Boundary, Call, ReturnIndex};

/// Indexing code costs about as much as this many looks at each of its pages.
const PASSES_WITHOUT_INDEX: usize = 16;
/// It is assumed where the code is not at hand. Compiled C++ seldom has more calls than this.
const USUAL_CALL_DENSITY: f64 = 0.06;
/// No more of a function is decoded.
const DECODED_BYTES: u64 = 1 << 18;

impl Module {
    /// The call that ends at `address`.
    pub fn call_ending_at(&self, address: u64) -> Option<Call> {
        if let Some(wasm) = self.image.source.as_wasm() {
            // A frame stands at the opcode of its call, so the call counts as ending after that byte.
            let (_, effect) = wasm.instruction_at(&self.image, address.checked_sub(1)?)?;
            let WasmEffect::Call(callee) = effect else { return None };
            let target = callee.and_then(|callee| wasm.entry_of(callee));
            return Some(Call { target, indirect: target.is_none() });
        }
        let code = &self.image.code;
        call::ending(self.image.arch, code.before(address)?, address, |target| {
            code.contains(target)
        })
    }

    /// To be called before each look at every page of the code. Has an index once that pays.
    pub fn index_for_pass(&self) -> Option<&ReturnIndex> {
        let is_due = self.passes.fetch_add(1, Ordering::Relaxed) >= PASSES_WITHOUT_INDEX;
        is_due.then(|| self.returns.get_or_init(|| self.image.index_returns()).as_ref())?
    }

    /// Whether `call_ending_at` can tell.
    pub fn shows_calls(&self) -> bool {
        self.image.code.has_bytes() && call::is_supported(self.image.arch)
    }

    /// The share of instruction addresses that follow a call, from a sample.
    pub fn call_density(&self) -> f64 {
        const SAMPLES: u64 = 128;
        const SAMPLE_BYTES: u64 = 256;
        if !self.shows_calls() {
            return USUAL_CALL_DENSITY;
        }
        *self.call_density.get_or_init(|| {
            let step = call::instruction_alignment(self.image.arch) as usize;
            let ranges = || self.image.code.readable_ranges();
            let size: u64 = ranges().map(|range| range.end - range.start).sum();
            let stride = (size / SAMPLES).max(1).next_multiple_of(SAMPLE_BYTES) as usize;
            let (mut calls, mut tried) = (1_u32, 1_u32);
            for range in ranges() {
                for start in range.clone().step_by(stride) {
                    for address in
                        (start..range.end.min(start.saturating_add(SAMPLE_BYTES))).step_by(step)
                    {
                        calls += u32::from(self.call_ending_at(address).is_some());
                        tried = tried.saturating_add(1);
                    }
                }
            }
            f64::from(calls) / f64::from(tried)
        })
    }

    /// Whether an instruction begins at the exact `address`. `None` if that cannot be told.
    pub fn begins_instruction(&self, address: u64) -> Option<bool> {
        Some(self.boundary_at(address)? != Boundary::InsideInstruction)
    }

    pub fn boundary_at(&self, address: u64) -> Option<Boundary> {
        let image = &self.image;
        let address = PcKind::Exact.lookup_address(address, image.arch);
        self.boundaries.get_or_compute(&address, || {
            image.code.from(address).filter(|code| !code.is_empty())?;
            let start = self.symbols_at(address, None).first()?.address;
            let distance = address.checked_sub(start).filter(|it| *it <= DECODED_BYTES)?;
            call::boundary_at(image.arch, image.code.from(start)?, distance as usize)
        })
    }
}
