//! Frame formats of the user's own, from `--pattern`.

use super::Dialect;
use crate::error::Error;

pub fn dialects(_patterns: &[String]) -> Result<Vec<Box<dyn Dialect>>, Error> {
    Ok(Vec::new())
}
