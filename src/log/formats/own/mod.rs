//! What the user describes or asks about, and what an earlier pass has written.

pub mod addresses;
pub mod dump;
pub mod pattern;
pub mod preface;
pub mod source_block;
