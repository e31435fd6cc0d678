//! Test runners.

pub mod catch2;
pub mod test_runners;
