//! From a log's bytes, as they arrive, to the lines that are worth reading.

mod input;
mod long_keys;
mod look_ahead;
mod prefilter;
mod scanner;
mod searcher;

pub use self::input::{Arrival, Input, Pace};
pub use self::scanner::Scanner;
