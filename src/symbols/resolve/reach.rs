//! Whether running one function of a module can lead to another.
//!
//! A frame's call usually goes to the function of the frame above it. Where it does not, a tail
//! call or an unwinder that skipped frames may be the cause, but only if there is a way from the
//! one function to the other.

use super::module::Module;
use crate::symbols::image::{Symbol, call};
use crate::util::limits;

/// A larger function most likely has an indirect call, so it is not worth reading.
const LARGEST_FUNCTION: u64 = 1 << 14;

impl Module {
    /// The function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<Symbol<'_>> {
        self.symbols_around(address).functions_at(address).first().copied()
    }

    /// Whether the function at `from` can call or jump to the one that starts at `goal`, in any
    /// number of steps. `None` if it goes somewhere that cannot be followed.
    ///
    /// A call into another module leaves a frame there, unless that frame may have been skipped.
    pub fn reaches(&self, from: u64, goal: u64, may_skip_modules: bool) -> Option<bool> {
        if !self.image.source.sizes_cover_functions() {
            return None;
        }
        self.reached.get_or_compute(&(from, goal, may_skip_modules), || {
            self.search(from, goal, may_skip_modules)
        })
    }

    fn search(&self, from: u64, goal: u64, may_skip_modules: bool) -> Option<bool> {
        let (mut found, mut is_complete) = (vec![self.function_at(from)?], true);
        for next in 0..limits::FOLLOWED_FUNCTIONS {
            let Some(&function) = found.get(next) else { return is_complete.then_some(false) };
            let (image, size) = (&self.image, function.size.min(LARGEST_FUNCTION));
            let code = image.code.from(function.address)?.get(..size as usize)?;
            let is_entry =
                |address| !self.symbols_around(address).functions_starting_at(address).is_empty();
            let branches = call::branches(
                image.arch,
                code,
                function.address,
                |at| image.code.contains(at),
                is_entry,
            )?;
            is_complete &= !branches.has_indirect && size == function.size && !function.is_resolver;
            let calls = branches.calls.iter().map(|&target| (target, may_skip_modules));
            for (target, leaves_no_frame) in
                calls.chain(branches.jumps.iter().map(|&target| (target, true)))
            {
                match self.function_at(target) {
                    Some(callee) if callee.address == goal => return Some(true),
                    Some(callee) if found.iter().any(|known| known.address == callee.address) => {}
                    Some(callee) if found.len() <= limits::FOLLOWED_FUNCTIONS => found.push(callee),
                    Some(_) => {}
                    None => {
                        let is_foreign =
                            |stub: Symbol<'_>| self.functions_linked_as(stub.name).is_empty();
                        is_complete &=
                            !leaves_no_frame && self.stub_target(target).is_some_and(is_foreign);
                    }
                }
            }
        }
        None
    }
}
