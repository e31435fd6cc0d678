//! What a PDB says about the image that it belongs to.

use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use bytes::Bytes;
use pdb::{DebugInformation, FallibleIterator, MachineType, PDB};

use super::PdbSource;
use super::pages::{MsfPages, damaged};
use crate::model::frame::Arch;
use crate::symbols::image::{Code, Damage, Image, Layout, pe};
use crate::util::guard::guarded;
use crate::util::number;

const S_ENVBLOCK: u16 = 0x113d;

/// `binary` gives the base. Without it, the linker's command line has to.
pub fn parse(path: &Path, bytes: &Bytes, binary: Option<&Image>) -> Result<Image, Damage> {
    guarded::<_, pdb::Error>(|| {
        let mut file = PDB::open(MsfPages(bytes.clone()))?;
        let (identity, streams) = (file.pdb_information()?, file.debug_information()?);
        let arch = match streams.machine_type()? {
            MachineType::X86 => Arch::X86,
            MachineType::Amd64 => Arch::X86_64,
            MachineType::Arm | MachineType::ArmNT | MachineType::Thumb => Arch::Arm,
            MachineType::Arm64 => Arch::Arm64,
            _ => Arch::Other,
        };
        let (base, other_bases) = match binary {
            Some(binary) => (binary.layout.extent.start, Vec::new()),
            None => bases(&linker_command(&mut file, &streams).unwrap_or_default(), arch),
        };
        let (mut code, mut size) = (Vec::new(), 0);
        for section in file.sections()?.ok_or(damaged("it lists no sections"))? {
            let start = u64::from(section.virtual_address);
            let end = start + u64::from(section.virtual_size);
            size = size.max(end);
            if section.characteristics.execute() {
                code.push((base.saturating_add(start)..base.saturating_add(end), Bytes::new()));
            }
        }
        let code = Code::new(code);
        // Tools that add to a PDB count up the age in its header, but not the linker's own.
        let age = streams.age().unwrap_or(identity.age);
        let source =
            PdbSource { binary: binary.map(|it| it.bytes.clone()), index: OnceLock::new() };
        Ok(Image {
            arch,
            id: Some(pe::build_id(*identity.guid.as_bytes(), age)),
            layout: Layout { other_bases, ..pe::layout(base, size, arch, &code) },
            code,
            has_debug_info: true,
            has_all_symbols: true,
            may_fold: true,
            ..Image::new(source, path, bytes)
        })
    })
    .map_err(|error| Damage::Refused(error.into()))
}

/// In lower case, with `/` before each option.
fn linker_command(
    file: &mut PDB<'static, MsfPages>,
    streams: &DebugInformation<'_>,
) -> Option<Vec<u8>> {
    let linker = streams.modules().ok()?.find(|m| Ok(m.module_name() == "* Linker *")).ok()??;
    let records = file.module_info(&linker).ok()??;
    let block = records.symbols().ok()?.find(|s| Ok(s.raw_kind() == S_ENVBLOCK)).ok()??;
    let (_, rest) = block.raw_bytes().split_once_str("\0cmd\0")?;
    let command = [b" ", rest.split_str("\0").next()?, b" "].concat();
    Some(command.to_ascii_lowercase().replace("\"", "").replace(" -", " /"))
}

/// The preferred base, and the others that an address may count from.
///
/// Sanitizers add the image's preferred base to the offsets that they print. It is in the linker's
/// `/BASE` option, or else is the linker's default.
fn bases(command: &[u8], arch: Arch) -> (u64, Vec<u64>) {
    let stated = command
        .rsplit_once_str(" /base:")
        .and_then(|(_, rest)| number::integer(rest.split(|byte| b" ,".contains(byte)).next()?));
    let (program, library) = match arch {
        Arch::X86 | Arch::Arm => (0x40_0000, 0x1000_0000),
        _ => (0x1_4000_0000, 0x1_8000_0000),
    };
    match stated {
        Some(base) => (base, vec![0]),
        None if command.contains_str(" /dll ") => (library, vec![0]),
        None => (program, vec![library, 0]),
    }
}
