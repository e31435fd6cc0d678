//! What becomes of the open files and their parsed tables when a run is over.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Teardown {
    Free,
    /// The process is about to exit, and the system takes back its memory much faster.
    LeaveToExit,
}

impl Teardown {
    pub fn using<T, R>(self, value: T, work: impl FnOnce(&T) -> R) -> R {
        let result = work(&value);
        if self == Self::LeaveToExit {
            std::mem::forget(value);
        }
        result
    }
}
