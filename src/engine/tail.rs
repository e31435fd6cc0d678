//! The functions between two frames that left the stack by a tail call.

use std::sync::Arc;

use crate::symbols::image::Callee;
use crate::symbols::resolve::Module;
use crate::util::limits;

/// A tail call.
#[derive(Clone)]
pub struct TailCall<'a> {
    pub module: &'a Module,
    pub pc: u64,
    /// The symbol that it calls.
    pub calls: Option<Arc<str>>,
}

impl PartialEq for TailCall<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.module.id() == other.module.id() && self.pc == other.pc
    }
}

/// A function, by its module and entry point.
pub type EntryPoint<'a> = (&'a Module, u64);

/// The tail calls that every way from `first` to `goal` has, outermost first, and whether the
/// last of them is the one that reached `goal`.
pub fn certain_steps<'a>(first: EntryPoint<'a>, goal: EntryPoint<'a>) -> (Vec<TailCall<'a>>, bool) {
    let mut walk = TailWalk {
        goal,
        path: Vec::new(),
        arrived: Vec::new(),
        lost: Vec::new(),
        budget: limits::TAIL_CALLS,
    };
    let finished = walk.visit(Some(first)).is_some();
    // With no way known to arrive, the trace more likely lacks a real frame.
    let Some(sample) = walk.arrived.first().filter(|_| finished) else {
        return (Vec::new(), false);
    };
    let paths = || walk.arrived.iter().chain(&walk.lost);
    let shared_start =
        |path: &Vec<TailCall<'a>>| sample.iter().zip(path).take_while(|(a, b)| a == b).count();
    let start = paths().map(shared_start).min().unwrap_or(0);
    let shared_end = |path: &Vec<TailCall<'a>>| {
        let pairs = sample[start..].iter().rev().zip(path[start..].iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
    };
    let end = if walk.lost.is_empty() { paths().map(shared_end).min().unwrap_or(0) } else { 0 };
    let steps = [&sample[..start], &sample[sample.len() - end..]].concat();
    (steps, end > 0 || paths().count() == 1)
}

/// The function that a call site in `module` names, there or in the module of `goal`.
pub fn function_of<'a>(
    callee: &Callee,
    module: &'a Module,
    goal: &'a Module,
) -> Option<EntryPoint<'a>> {
    if let Some(entry) = callee.entry {
        return Some((module, entry));
    }
    let symbol = callee.function.symbol_name()?.as_bytes();
    let found =
        [module, goal].into_iter().map(|module| (module, module.functions_linked_as(symbol)));
    let (module, functions) = found.into_iter().find(|(_, functions)| !functions.is_empty())?;
    (functions.len() == 1).then(|| (module, functions[0].address))
}

struct TailWalk<'a> {
    goal: EntryPoint<'a>,
    path: Vec<TailCall<'a>>,
    arrived: Vec<Vec<TailCall<'a>>>,
    /// Paths to a call whose target, or whose target's tail calls, are unknown.
    lost: Vec<Vec<TailCall<'a>>>,
    budget: usize,
}

impl<'a> TailWalk<'a> {
    /// `None` if the budget ran out.
    fn visit(&mut self, function: Option<EntryPoint<'a>>) -> Option<()> {
        if function
            .is_some_and(|(module, entry)| module.id() == self.goal.0.id() && entry == self.goal.1)
        {
            self.arrived.push(self.path.clone());
            return Some(());
        }
        // A folded function's call sites are those of only one of the functions that share its code.
        let known = function.filter(|(module, entry)| module.lookup(*entry).folded.is_empty());
        let sites = known
            .and_then(|(module, entry)| Some((module, module.debug_info()?.tail_calls(entry)?)));
        let Some((module, sites)) = sites else {
            self.lost.push(self.path.clone());
            return Some(());
        };
        for site in sites {
            let step = TailCall {
                module,
                pc: site.pc,
                calls: site
                    .callee
                    .as_ref()
                    .and_then(|callee| callee.function.symbol_name().cloned()),
            };
            if !self.path.contains(&step) {
                self.budget = self.budget.checked_sub(1)?;
                self.path.push(step);
                self.visit(
                    site.callee.and_then(|callee| function_of(&callee, module, self.goal.0)),
                )?;
                self.path.pop();
            }
        }
        Some(())
    }
}
