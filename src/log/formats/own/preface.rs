//! A line that announces a stack in any format, or gives the build id that it is then held to.

use crate::log::parse::{Event, LogFormat, preface};

#[derive(Clone)]
pub struct Preface;

impl LogFormat for Preface {
    fn literals(&self) -> Vec<&'static str> {
        [&preface::TITLES[..], &preface::BUILD_IDS].concat()
    }

    /// A headline may say such things too, so it is the assembler that takes them from any line.
    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        if preface::announces_stack(line) || preface::build_id(line).is_some() {
            events.push(Event::Note { start: None });
        }
    }
}
