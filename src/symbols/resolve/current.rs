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
    /// When the latest check began, and how long it took.
    checked: (Instant, Duration),
}

impl CurrentModules {
    pub fn new(modules: Modules) -> Self {
        Self(Mutex::new(State {
            modules: Arc::new(modules),
            checked: (Instant::now(), Duration::ZERO),
        }))
    }

    /// Call it before each piece of work, since a mapped file that has shrunk must not be touched.
    pub fn get(&self) -> Arc<Modules> {
        self.get_checking(QUICK_CHECK)
    }

    /// The same for one of many pieces of work that follow each other at once, as the blocks of a stored log do.
    pub fn get_amid_work(&self) -> Arc<Modules> {
        self.get_checking(Duration::ZERO)
    }

    fn get_checking(&self, quick: Duration) -> Arc<Modules> {
        let (mut state, start) = (lock(&self.0), Instant::now());
        let (latest, took) = state.checked;
        if took < quick || start >= latest + took * CHECKING_SHARE {
            if state.modules.context.locator.watched.has_changed() {
                state.modules = Arc::new(state.modules.afresh());
            }
            state.checked = (start, start.elapsed());
        }
        Arc::clone(&state.modules)
    }
}
