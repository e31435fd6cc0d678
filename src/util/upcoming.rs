//! For a reader that has to look ahead in a log that may still be arriving.

/// What comes after the bytes that are at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upcoming {
    More,
    /// More may come, but somebody waits for what there is.
    Pause,
    End,
}
