//! Hands a PDB's pages to its reader, which would otherwise allocate whatever the file claims.

use std::fmt::{self, Debug};
use std::io;

use bytes::Bytes;
use pdb::{Source, SourceSlice, SourceView};

use crate::symbols::image::file::part;
use crate::util::guard::GuardError;

pub type PdbError = GuardError<pdb::Error>;

pub fn damaged(problem: &'static str) -> pdb::Error {
    io::Error::other(problem).into()
}

/// The file, or one of its streams.
pub struct MsfPages(pub Bytes);

impl Debug for MsfPages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Source<'static> for MsfPages {
    /// No stream is longer than its file, and one that lies in a row is not copied.
    fn view(
        &mut self,
        slices: &[SourceSlice],
    ) -> io::Result<Box<dyn SourceView<'static> + Send + Sync>> {
        let total: u64 = slices.iter().map(|slice| slice.size as u64).sum();
        let parts = slices.iter().map(|slice| part(&self.0, slice.offset, slice.size as u64));
        let parts = parts.collect::<Option<Vec<Bytes>>>();
        let past_end = || io::Error::other("a stream lies past its end");
        if total > self.0.len() as u64 {
            return Err(past_end());
        }
        let parts = parts.ok_or_else(past_end)?;
        Ok(Box::new(Self(match &parts[..] {
            [only] => only.clone(),
            _ => parts.concat().into(),
        })))
    }
}

impl SourceView<'static> for MsfPages {
    fn as_slice(&self) -> &[u8] {
        &self.0
    }
}
