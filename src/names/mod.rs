//! Function names and source paths: how they are spelled, and whose code they belong to.

pub mod demangle;
pub mod normalize;
pub mod runtime;
