//! From a module and an offset to source: finding files, reading them, and naming what they hold.

pub mod archive;
#[cfg(feature = "fetch")]
pub mod fetch;
pub mod image;
pub mod locate;
pub mod names;
pub mod resolve;
