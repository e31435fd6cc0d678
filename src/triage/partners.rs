//! Joins a death that a log shows to the dump of that process.
//!
//! The two come from different files, in any order, so both are held until the run ends.

use super::crash::Crash;
use crate::util::limits;

/// How well a death and a dump are known to be of one process, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kinship {
    /// They have the same signal, and nothing speaks against it.
    Signal,
    /// The log names the dump's program, or a test that is on its stack, or has that very stack.
    Name,
    /// Both give the process's id.
    Pid,
}

/// `T` says where a crash was found.
pub struct Partners<T> {
    deaths: Vec<(Crash, T)>,
    dumps: Vec<(Crash, T)>,
}

impl<T> Default for Partners<T> {
    fn default() -> Self {
        Self { deaths: Vec::new(), dumps: Vec::new() }
    }
}

impl<T> Partners<T> {
    /// Gives the crash back at once if it can have no partner.
    pub fn hold(&mut self, crash: Crash, source: T) -> Option<(Crash, T)> {
        // Those that have a stack leave room for those that need one.
        let is_wanted =
            crash.lacks_native_stack() || self.deaths.len() < limits::DISTINCT_CRASHES / 2;
        let held = if crash.death.is_dumped {
            &mut self.dumps
        } else if is_wanted && !crash.death.signals.is_empty() {
            &mut self.deaths
        } else {
            return Some((crash, source));
        };
        if held.len() >= limits::DISTINCT_CRASHES {
            return Some((crash, source));
        }
        held.push((crash, source));
        None
    }

    /// All that were held, with one crash for each pair. A pair counts only if neither has a rival.
    pub fn finish(mut self) -> Vec<(Crash, T)> {
        let mut joined = Vec::new();
        for wanted in [Kinship::Pid, Kinship::Name, Kinship::Signal] {
            let mut index = 0;
            while let Some((death, _)) = self.deaths.get(index) {
                let Some(partner) = self.only_partner(death, wanted) else {
                    index += 1;
                    continue;
                };
                let (mut death, source) = self.deaths.remove(index);
                let (dump, _) = self.dumps.remove(partner);
                if death.lacks_native_stack() {
                    death.take_stacks_of(dump);
                }
                joined.push((death, source));
            }
        }
        joined.into_iter().chain(self.deaths).chain(self.dumps).collect()
    }

    /// The index of the one dump that fits `death`, if that fits no other death.
    fn only_partner(&self, death: &Crash, wanted: Kinship) -> Option<usize> {
        // In the last round, a pair of any kinship is a rival.
        let fits = |death: &Crash, dump: &Crash| {
            kinship(death, dump).is_some_and(|found| found == wanted || wanted == Kinship::Signal)
        };
        let mut dumps = self.dumps.iter().enumerate().filter(|(_, (dump, _))| fits(death, dump));
        let (index, (dump, _)) = dumps.next()?;
        if dumps.next().is_some() {
            return None;
        }
        let deaths = self.deaths.iter().filter(|(death, _)| fits(death, dump));
        (deaths.count() == 1).then_some(index)
    }
}

fn kinship(death: &Crash, dump: &Crash) -> Option<Kinship> {
    if !dump.death.signals.iter().any(|signal| death.death.signals.contains(signal)) {
        return None;
    }
    if let (Some(one), Some(other)) = (death.death.pid, dump.death.pid) {
        return (one == other).then_some(Kinship::Pid);
    }
    if !death.lacks_native_stack() {
        return (death.signature() == dump.signature()).then_some(Kinship::Name);
    }
    if death.program.is_some() {
        return (death.program == dump.program).then_some(Kinship::Name);
    }
    let is_named = death.test.as_deref().is_some_and(|test| {
        // GoogleTest makes a class of the test `Suite.Name`.
        let class = format!("{}_Test", test.replace('.', "_"));
        let mut scopes =
            dump.in_app_frames().into_iter().flat_map(|it| it.normalized_name.split("::"));
        dump.program.as_deref() == Some(test) || scopes.any(|scope| scope == class || scope == test)
    });
    Some(if is_named { Kinship::Name } else { Kinship::Signal })
}
