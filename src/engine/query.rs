//! Addresses that the user asks about, on the command line or as the lines of a log.

use crate::model::frame::{Frame, Offset, PcKind};
use crate::model::settings::PcType;
use crate::symbols::resolve::{Module, Modules};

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
    let (settings, mut frame) = (&modules.settings, frame_for(modules, address));
    let may_follow_call = match settings.maps.mapping_of(&frame) {
        Some(_) => true,
        None => {
            let (module, own) = in_only_binary(modules, address)?;
            module.call_ending_at(PcKind::Exact.lookup_address(own, module.image.arch)).is_some()
        }
    };
    frame.may_be_return = may_follow_call && settings.pc_type == PcType::Auto;
    Some(frame)
}

/// The slice of the one binary given that has code at `address`, and its own address for that.
fn in_only_binary(modules: &Modules, address: u64) -> Option<(&Module, u64)> {
    let (settings, slices) = (&modules.settings, &modules.operands().modules);
    let first = slices.first()?;
    if settings.search.files.is_empty() || slices.iter().any(|slice| slice.path != first.path) {
        return None;
    }
    let own = settings.load_addresses.last().map_or(address, |base| {
        address.wrapping_sub(base.address).wrapping_add(first.image.layout.extent.start)
    });
    let pc = settings.pc_type.kind_at(0).unwrap_or_default();
    let slice =
        slices.iter().find(|it| it.image.code.contains(pc.lookup_address(own, it.image.arch)))?;
    Some((slice, own))
}
