//! What a request is answered with, whatever the style.

use std::sync::Arc;

use super::options::Paths;
use super::request::RequestKind;
use crate::model::source::Location;
use crate::util::text::base_name;

#[derive(Default)]
pub struct ReplyFrame {
    pub function: Option<Arc<str>>,
    pub location: Option<Location>,
    pub declared_at: Option<Location>,
    /// Where the function is entered.
    pub start: Option<u64>,
}

#[derive(Default)]
pub struct Variable {
    pub name: Option<Arc<str>>,
    pub start: u64,
    pub size: u64,
    pub declared_at: Option<Location>,
}

pub enum Reply {
    /// Innermost first. Empty if nothing is known.
    Code(Vec<ReplyFrame>),
    /// One frame for each function of the name that was asked for.
    Named(Vec<ReplyFrame>),
    Data(Variable),
    /// A frame's local variables, which are never known.
    Locals,
}

impl Reply {
    pub fn unknown(kind: RequestKind) -> Self {
        match kind {
            RequestKind::Code => Self::Code(Vec::new()),
            RequestKind::Data => Self::Data(Variable::default()),
            RequestKind::Frame => Self::Locals,
        }
    }
}

/// A location with zeros for what is unknown.
#[derive(Default)]
pub struct PrintedLocation<'a> {
    pub path: Option<&'a str>,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
}

impl<'a> PrintedLocation<'a> {
    pub fn of(location: Option<&'a Location>, paths: Paths) -> Self {
        let Some(&Location { ref file, line, column, discriminator }) = location else {
            return Self::default();
        };
        let from = match paths {
            Paths::Whole => 0,
            Paths::Relative => file.relative_from,
            Paths::BaseNames => file.path.len() - base_name(file.path.as_bytes()).len(),
        };
        Self { path: file.path.get(from..), line, column, discriminator }
    }
}
