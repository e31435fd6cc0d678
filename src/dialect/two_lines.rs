//! Frames that have their address and function on one line, and their place on the next.

use std::sync::Arc;

use super::{Event, shown};
use crate::frame::{Frame, PcKind};

#[derive(Default)]
pub struct TwoLines {
    /// The address and function of the latest frame.
    latest: Option<(u64, Option<Arc<str>>)>,
}

impl TwoLines {
    pub fn frame(&mut self, address: u64, pc: PcKind, name: &[u8]) -> Frame {
        let shown = shown::frame(shown::without_module(name), None);
        let before = self.latest.replace((address, shown.function.clone()));
        // Another function at the same address is one that the frame before is inlined into.
        let complete = before.is_some_and(|(at, name)| {
            at == address && name.is_some() && shown.function.is_some() && name != shown.function
        });
        Frame { address: Some(address), pc, complete, ..Frame::default() }.showing(shown)
    }

    pub fn place(&self, line: &[u8]) -> Option<Event> {
        self.latest.as_ref().and_then(|_| shown::place_line(line))
    }
}
