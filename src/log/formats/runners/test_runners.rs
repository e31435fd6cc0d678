//! The one format that reads the lines of GoogleTest, ctest, pytest and cargo.

use super::cargo::Cargo;
use super::ctest::Ctest;
use super::pytest::Pytest;
use super::{cargo, ctest, google_test, pytest};
use crate::log::parse::{Event, LogFormat};

#[derive(Clone, Default)]
pub struct TestRunners {
    cargo: Cargo,
    ctest: Ctest,
    pytest: Pytest,
}

impl LogFormat for TestRunners {
    fn literals(&self) -> Vec<&'static str> {
        [google_test::LITERALS, ctest::LITERALS, pytest::LITERALS, cargo::LITERALS].concat()
    }

    fn expects_more(&self) -> bool {
        self.cargo.is_listing_failures()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        let inner = google_test::read(line)
            .or_else(|| self.cargo.read(line))
            .or_else(|| self.pytest.read(line));
        events.extend(inner.into_iter().chain(self.ctest.read(line)).flatten());
    }
}
