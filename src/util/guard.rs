//! Calls into crates that may panic on damaged input.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would be caught here, so that a panic hook need not report it.
pub fn is_guarded() -> bool {
    IS_GUARDED.get()
}

#[derive(Debug, thiserror::Error)]
pub enum GuardError<E> {
    #[error("its records contradict each other")]
    Panicked,
    #[error(transparent)]
    Failed(E),
}

/// Runs `read`, and turns a panic in it into an error.
pub fn guarded<T, E>(read: impl FnOnce() -> Result<T, E>) -> Result<T, GuardError<E>> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    result.map_err(|_| GuardError::Panicked)?.map_err(GuardError::Failed)
}
