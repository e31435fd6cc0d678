//! The part of a log that is in memory, and places in it.

mod buffer;
mod position;

pub use self::buffer::LineBuffer;
pub use self::position::{Change, Edit, LinePosition};
