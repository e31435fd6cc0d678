//! A source place whose file and line are printed apart, as in `file io.c, line 12`.

use crate::log::parse::symbolized;
use crate::model::source::Location;

/// `None` if the file is a word for an unknown one.
pub fn file_and_line(file: &[u8], line: u64) -> Option<Location> {
    Some(Location { line: line.try_into().unwrap_or(0), ..symbolized::location(file)? })
}
