//! From a log's bytes, as they arrive, to the lines that are worth reading.

mod input;
mod long_keys;
mod look_ahead;
mod prefilter;
mod sample;
mod scanner;
mod searcher;
mod threaded;

pub use self::input::{Arrival, Input, Pace, is_long};
pub use self::scanner::{ScanSettings, Scanned, Scanner};
pub use self::threaded::scan_on_thread;
