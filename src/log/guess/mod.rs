//! Reads traces in formats that nobody has described, and lets the binaries say which reading is right.
//!
//! ```text
//! depth=0 sp=7ffd1c40 ip=55d0c41b21c4
//! depth=1 sp=7ffd1c50 ip=55d0c41b21dc
//! depth=2 sp=7ffd1c70 ip=55d0c41b2208
//! ```
//!
//! 1. `numbers` finds the hex numbers in a line, each with the punctuation around it.
//! 2. A `run` is such lines in a row. Numbers in the same surroundings form a column, and a column
//!    that cannot hold return addresses is dropped at once: here `sp`, since all of it is aligned.
//!    Dumps of memory are dropped too, and a long `listing` is not even looked at.
//! 3. `stacks` cuts a column into the traces that it may be, by thread, frame number and gaps.
//! 4. `readings` makes frames of one in each possible way: addresses or offsets, innermost first or
//!    last, the first exact or not. The engine tries them as it would a known format's, and says how
//!    likely luck is to fit as well.
//! 5. `judge` believes a reading only if luck is negligible, counting all that it has tried, and no
//!    other gives different answers. It also bounds the work that ordinary text can cause.

mod blocks;
mod judge;
mod listing;
mod numbers;
mod pattern;
mod readings;
mod run;
mod stacks;

pub use self::judge::{Effort, Guess, Guesser, Guesses};
pub use self::listing::Listing;
pub use self::numbers::{Numbers, first_unprefixed, has_0x};
pub use self::run::{Column, FRAMES, RowRun};
