//! Function names and source paths: how they are spelled, and whose code they belong to.

pub mod demangle;
pub mod demangler;
pub mod normalize;
pub mod path_map;
pub mod runtime;
pub mod short;
