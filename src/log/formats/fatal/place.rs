//! A source place whose file and line are printed apart, as in `file io.c, line 12`.

use crate::log::parse::symbolized;
use crate::model::source::Location;

/// The two are joined first, since what was taken for the line may be the column of `io.c:12:5`.
pub fn file_and_line(file: &[u8], line: u64) -> Option<Location> {
    symbolized::location(&[file, format!(":{line}").as_bytes()].concat())
}
