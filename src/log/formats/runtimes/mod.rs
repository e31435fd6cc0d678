//! The runtimes of languages and frameworks.

pub mod dart;
pub mod gfortran;
pub mod go;
pub mod harmony;
pub mod hotspot;
pub mod iree;
pub mod node;
pub mod python;
pub mod pytorch;
pub mod ruby;
pub mod rust;
pub mod wasm;
