//! Addresses that the user asks about, on the command line or as the lines of a log.

use crate::model::frame::{Frame, Offset};
use crate::symbols::resolve::Modules;

/// The frame that `address` stands for. It is the file's own address, unless a load address or
/// a map says where the file was loaded.
pub fn frame_for(modules: &Modules, address: u64) -> Frame {
    let settings = &modules.settings;
    let mut frame = Frame { address: Some(address), ..Frame::default() };
    if settings.load_addresses.is_empty() && settings.maps.mapping_of(&frame).is_none() {
        frame.offset = Some(Offset::Address(address));
    }
    frame
}

/// The frame for a line that is only an address. Any number may stand alone on a line, so it
/// counts only if the given map has it, or it lies in the code of the one binary given.
pub fn frame_for_line(modules: &Modules, address: u64) -> Option<Frame> {
    let frame = frame_for(modules, address);
    let is_mapped = modules.settings.maps.mapping_of(&frame).is_some();
    (is_mapped || is_in_only_binary(modules, address)).then_some(frame)
}

fn is_in_only_binary(modules: &Modules, address: u64) -> bool {
    let (settings, slices) = (&modules.settings, &modules.operands().modules);
    let Some(first) = slices.first().filter(|_| !settings.search.files.is_empty()) else {
        return false;
    };
    let own = settings.load_addresses.last().map_or(address, |base| {
        address.wrapping_sub(base.address).wrapping_add(first.image.layout.extent.start)
    });
    let pc = settings.pc_type.kind_at(0).unwrap_or_default();
    let mut images = slices.iter().map(|slice| &slice.image);
    slices.iter().all(|slice| slice.path == first.path)
        && images.any(|image| image.code.contains(pc.lookup_address(own, image.arch)))
}
