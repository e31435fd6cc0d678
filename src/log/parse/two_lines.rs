//! Frames that have their address and function on one line, and their place on the next.

use std::sync::Arc;

use super::event::Event;

use super::symbolized;
use crate::model::frame::{Frame, FrameState, PcKind};

#[derive(Clone, Default)]
pub struct TwoLines {
    /// The address and function of the latest frame.
    latest: Option<(u64, Option<Arc<str>>)>,
}

impl TwoLines {
    pub fn expects_more(&self) -> bool {
        self.latest.is_some()
    }

    pub fn frame(&mut self, address: u64, pc: PcKind, name: &[u8]) -> Frame {
        let logged = symbolized::frame(symbolized::without_module(name), None);

        let before = self.latest.replace((address, logged.function.clone()));
        // Another function at the same address is one that the frame before is inlined into.
        let is_outer = before.is_some_and(|(at, name)| {
            at == address && name.is_some() && logged.function.is_some() && name != logged.function
        });
        let state = FrameState::symbolized_if(is_outer);
        Frame { address: Some(address), pc, state, ..Frame::default() }.symbolized_as(logged)
    }

    pub fn place(&self, line: &[u8]) -> Option<Event> {
        self.latest.as_ref().and_then(|_| symbolized::location_line(line))
    }
}
