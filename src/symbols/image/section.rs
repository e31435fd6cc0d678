//! A debug section's contents, inflated and relocated when they are first needed.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use bytes::Bytes;
use memmap2::MmapMut;
use object::{CompressionFormat, File, Object, ObjectSection, SectionIndex};

use super::error::SectionError;
use super::file::part;
use super::inflate::{Inflater, SeekingInflater};
use super::relocate;
use crate::util::limits;
use crate::util::parallel::lock;

/// Up to this size, keeping all of a section costs less than going back for its parts.
const KEPT_WHOLE_BYTES: usize = 24 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Section {
    stored: Bytes,
    compression: Option<CompressionFormat>,
    size: usize,
    /// The file and section to take relocations from.
    relocations: Option<(Bytes, SectionIndex)>,
    whole: OnceLock<Result<Bytes, SectionError>>,
    seeker: Option<Mutex<SeekingInflater>>,
}

impl Section {
    /// The section of that name, which is empty if the file has none.
    pub fn find(file: &File<'_>, bytes: &Bytes, name: &str) -> Self {
        Self::find_all(file, bytes, name).next().unwrap_or_default()
    }

    /// Every section of that name, as ELF spells it.
    pub fn find_all(file: &File<'_>, bytes: &Bytes, name: &str) -> impl Iterator<Item = Self> {
        let stem = name.trim_start_matches('.');
        let is_wanted = move |actual: &str| match actual.strip_prefix("__") {
            // Mach-O cuts names at 16 bytes.
            Some(actual) => actual == &stem[..stem.len().min(14)],
            None => actual == name || actual.strip_prefix(".z") == Some(stem),
        };
        let named = file.sections().filter(move |s| s.name().is_ok_and(is_wanted));
        named.map(|section| {
            Self::new(file, bytes, &section)
                .unwrap_or_else(|problem| Self { whole: Err(problem).into(), ..Self::default() })
        })
    }

    fn new(
        file: &File<'_>,
        bytes: &Bytes,
        section: &object::Section<'_, '_>,
    ) -> Result<Self, SectionError> {
        let range = section.compressed_file_range()?;
        let stored = part(bytes, range.offset, range.compressed_size);
        let stored = stored.ok_or(SectionError::PastEnd)?;
        let compression = Some(range.format).filter(|&format| format != CompressionFormat::None);
        let allowed = range.compressed_size.saturating_mul(limits::INFLATION_RATIO);
        let allowed = allowed.clamp(limits::ALWAYS_INFLATED_BYTES, limits::INFLATED_BYTES);
        let claimed = range.uncompressed_size;
        if compression.is_some() && claimed > allowed {
            return Err(SectionError::TooLarge { claimed });
        }
        let size = usize::try_from(claimed).map_err(|_| SectionError::TooLarge { claimed })?;
        let is_relocated =
            relocate::needs_relocation(file) && section.relocations().next().is_some();
        Ok(Self {
            stored,
            compression,
            size,
            relocations: is_relocated.then(|| (bytes.clone(), section.index())),
            ..Self::default()
        })
    }

    /// Makes `part` inflate only what it is asked for, where the compression allows that.
    pub fn read_in_parts(mut self) -> Self {
        if self.compression == Some(CompressionFormat::Zlib)
            && self.relocations.is_none()
            && self.size > KEPT_WHOLE_BYTES
        {
            self.seeker = SeekingInflater::new(self.stored.clone(), self.size).map(Mutex::new);
        }
        self
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether `part` would first have to inflate all of it.
    pub fn is_packed(&self) -> bool {
        self.compression.is_some() && self.seeker.is_none() && self.whole.get().is_none()
    }

    /// Whether parts are cheap only when read in order.
    pub fn is_sequential(&self) -> bool {
        self.seeker.is_some()
    }

    pub fn part(&self, range: Range<usize>) -> Result<Bytes, SectionError> {
        match &self.seeker {
            Some(seeker) => {
                Ok(lock(seeker).read(range).ok_or(SectionError::DamagedCompression)?.into())
            }
            None => part(self.whole()?, range.start as u64, range.len() as u64)
                .ok_or(SectionError::UnitPastEnd),
        }
    }

    pub fn whole(&self) -> Result<&Bytes, SectionError> {
        let whole = self.whole.get_or_init(|| self.relocate(self.inflate()?));
        whole.as_ref().map_err(Clone::clone)
    }

    fn inflate(&self) -> Result<Bytes, SectionError> {
        let Some(compression) = self.compression else {
            return Ok(self.stored.clone());
        };
        let mut buffer =
            buffer_for(self.size).map_err(|error| SectionError::NoMemory(error.into()))?;
        let output = &mut buffer[..self.size];
        let inflated = match compression {
            CompressionFormat::Zlib => Inflater::new(self.stored.clone())
                .and_then(|mut inflater| inflater.fill(output).and_then(|()| inflater.finish())),
            CompressionFormat::Zstandard => zstd::bulk::decompress_to_buffer(&self.stored, output)
                .ok()
                .and_then(|size| (size == self.size).then_some(())),
            _ => return Err(SectionError::UnknownCompression),
        };
        inflated.ok_or(SectionError::DamagedCompression)?;
        Ok(Bytes::from_owner(buffer).slice(..self.size))
    }

    fn relocate(&self, contents: Bytes) -> Result<Bytes, SectionError> {
        let Some((bytes, index)) = &self.relocations else {
            return Ok(contents);
        };
        let file = File::parse(&**bytes)?;
        let section = file.section_by_index(*index)?;
        relocate::apply(&file, &section, &contents)
    }
}

/// Zeroed memory, in huge pages if it is large: page faults are a third of inflating otherwise.
fn buffer_for(size: usize) -> std::io::Result<MmapMut> {
    if size < HUGE_PAGE_BYTES / 2 {
        return MmapMut::map_anon(size);
    }
    let buffer = MmapMut::map_anon(size.next_multiple_of(HUGE_PAGE_BYTES))?;
    #[cfg(target_os = "linux")]
    let _only_a_hint = buffer.advise(memmap2::Advice::HugePage);
    Ok(buffer)
}
