//! Reads the members of archives and packages, and of the archives inside them, as one stream.
//!
//! A member's path is that of its archive, `!/`, and its name:
//! `artifact.zip!/app.deb!/usr/bin/app`. Such a path only names the member. Nothing is ever written
//! there: what has to be unpacked goes to a temporary file that has no name.

mod budget;
mod deb;
mod digest;
mod entry;
mod error;
mod kind;
mod layers;
mod rpm;
mod sparse;
mod spool;
mod tar;
mod walk;
mod zip;

pub use self::budget::Budget;
pub use self::entry::{Content, peek};
pub use self::error::ArchiveError;
pub use self::kind::{
    ArchiveKind, has_archive_name, is_archive, is_unreadable, unpacked_head, without_compression,
};
pub use self::layers::Manifests;
pub use self::spool::spool;
pub use self::walk::{ArchiveMember, Refusal, Visitor, walk};
