//! Test runners: which test is running, and how each test and each run has ended.

mod cargo;
pub mod catch2;
mod ctest;
mod google_test;
pub mod marks;
mod pytest;
pub mod test_runners;
