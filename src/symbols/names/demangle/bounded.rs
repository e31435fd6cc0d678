//! Room for one demangled name.

use std::fmt::{self, Write};

use crate::util::limits;

/// Back references let a short name expand without end.
#[derive(Default)]
pub struct Bounded(pub String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > limits::NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}
