//! Where an image's parts lie in its own address space.

use std::ops::Range;

use crate::model::frame::Offset;
use crate::model::module_map::UNSIGNED_BITS;

#[derive(Default)]
pub struct Layout {
    /// From the first mapped byte to the last.
    pub extent: Range<u64>,
    /// It can only be loaded at its own addresses.
    pub is_fixed: bool,
    /// Every load address is a multiple of this.
    pub page_size: u64,
    /// The bits of a run-time address that are neither a signature nor a tag.
    pub address_bits: u32,
    /// Empty for a debug file, whose file offsets are not the binary's.
    pub segments: Vec<Segment>,
    /// The pages of each executable segment.
    pub code_pages: Vec<Range<u64>>,
    pub text_start: u64,
    /// Where else the image's own addresses may count from, if the file does not record that.
    pub other_bases: Vec<u64>,
    /// Each of its functions starts at 0, so only a symbol can say where a position is.
    pub lacks_addresses: bool,
}

pub struct Segment {
    pub address: u64,
    pub in_file: Range<u64>,
}

impl Layout {
    /// The image's own address for a position as a log counts it.
    pub fn address_of(&self, offset: Offset) -> Option<u64> {
        let base = self.extent.start;
        match offset {
            _ if self.lacks_addresses => None,
            Offset::Address(address) => Some(self.rebased(address).unwrap_or(address)),
            Offset::AddressOrFromBase(address) if address >= base => Some(address),
            Offset::FromBase(distance) | Offset::AddressOrFromBase(distance) => {
                base.checked_add(distance)
            }
            Offset::FromCodePage(distance) => self.code_pages.first()?.start.checked_add(distance),
            Offset::InCodeMapping { distance, size } => {
                // An optimizer such as BOLT adds a segment, and the size tells which one is meant.
                let mut pages = self.code_pages.iter();
                let fitting = pages.find(|pages| pages.end - pages.start == u64::from(size));
                fitting
                    .or(self.code_pages.first().filter(|_| self.code_pages.len() == 1))?
                    .start
                    .checked_add(distance.into())
            }
            Offset::FromText(distance) => self.text_start.checked_add(distance),
            Offset::InFile(position) => {
                // A mapping starts on a page, which may be a little before its segment.
                let segment = self.segments.iter().find(|s| s.in_file.end > position)?;
                let from_segment = position.wrapping_sub(segment.in_file.start);
                Some(segment.address.wrapping_add(from_segment))
            }
        }
    }

    /// Whether its addresses count from its first byte, wherever that was meant to be loaded.
    pub fn lacks_base(&self) -> bool {
        self.extent.start == 0 && !self.other_bases.is_empty()
    }

    /// The own address for one at which such an image ran without being moved, if only one base allows it.
    pub fn unmoved(&self, address: u64) -> Option<u64> {
        let mut own = self
            .other_bases
            .iter()
            .filter_map(|&base| address.checked_sub(base))
            .filter(|it| self.extent.contains(it));
        own.next().filter(|_| own.next().is_none())
    }

    fn rebased(&self, address: u64) -> Option<u64> {
        let bases = [&self.extent.start].into_iter().chain(&self.other_bases);
        let mut moved =
            bases.filter_map(|&base| address.checked_sub(base)?.checked_add(self.extent.start));
        moved.find(|address| self.extent.contains(address))
    }

    /// The image's own address for a run-time one, if the loader added `bias`.
    pub fn unbiased(&self, address: u64, bias: u64) -> u64 {
        let own = self.strip_pointer(address).wrapping_sub(bias);
        // A kernel with smaller address spaces, as on Android, leaves more bits to the signature.
        let may_be_signed = self.address_bits < u64::BITS && !self.extent.contains(&own);
        Some(own & UNSIGNED_BITS)
            .filter(|own| may_be_signed && self.extent.contains(own))
            .unwrap_or(own)
    }

    /// A run-time address without the signature or tag in its top bits.
    pub fn strip_pointer(&self, address: u64) -> u64 {
        let Some(top_bits) = u64::MAX.checked_shl(self.address_bits) else {
            return address;
        };
        let in_kernel_half = address & (1 << 55) != 0;
        if in_kernel_half { address | top_bits } else { address & !top_bits }
    }
}
