//! The library's entry points. The program is built on them too.

mod binary;
mod builder;
mod crashes;
mod dumps;
mod environment;
mod symbolizer;

pub use self::binary::Binary;
pub use self::builder::Builder;
pub use self::symbolizer::Symbolizer;

#[cfg(test)]
mod tests;
