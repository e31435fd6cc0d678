//! An open PDB.

use std::sync::Mutex;

use pdb::{AddressMap, DebugInformation, PDB, PdbInternalSectionOffset};

use super::msf::Msf;
use super::pages::MsfPages;

/// A file's streams, each read when it is first needed.
pub struct Streams {
    pub file: Mutex<PDB<'static, MsfPages>>,
    pub msf: Msf,
    /// The list of modules, and of the pieces that each has in the program.
    pub directory: DebugInformation<'static>,
    pub addresses: AddressMap<'static>,
    pub base: u64,
}

impl Streams {
    /// `None` for code that the linker discarded.
    pub fn address(&self, offset: PdbInternalSectionOffset) -> Option<u64> {
        let rva = offset.to_rva(&self.addresses).filter(|rva| rva.0 != 0)?;
        self.base.checked_add(rva.0.into())
    }
}
