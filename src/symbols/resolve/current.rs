//! Keeps a long-lived `Symbolizer` on the files that are there now.
//!
//! All that is known of files is remembered in one `Modules`. When a file that it has looked at
//! is rebuilt, replaced or removed, a new one takes its place. That is rare, and far simpler than
//! finding each answer that depended on the file.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::modules::Modules;
use crate::util::parallel::lock;

/// Checking the files takes at most one part in this many of the time.
const CHECKING_SHARE: u32 = 20;
/// A check that is quicker than this is made every time.
const QUICK_CHECK: Duration = Duration::from_micros(500);

pub struct CurrentModules(Mutex<State>);

struct State {
    modules: Arc<Modules>,
    next_check: Instant,
}

impl CurrentModules {
    pub fn new(modules: Modules) -> Self {
        Self(Mutex::new(State { modules: Arc::new(modules), next_check: Instant::now() }))
    }

    /// Call it before each piece of work, since a mapped file that has shrunk must not be touched.
    pub fn get(&self) -> Arc<Modules> {
        let (mut state, start) = (lock(&self.0), Instant::now());
        if start >= state.next_check {
            if state.modules.context.locator.watched.has_changed() {
                state.modules = Arc::new(state.modules.afresh());
            }
            let took = start.elapsed();
            state.next_check =
                if took < QUICK_CHECK { start } else { start + took * CHECKING_SHARE };
        }
        Arc::clone(&state.modules)
    }
}
