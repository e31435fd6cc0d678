use super::{Dialect, Event};

#[derive(Default)]
pub struct Windows;

impl Dialect for Windows {
    fn cues(&self) -> &'static [&'static str] {
        &["\0"]
    }

    fn read(&mut self, _: &[u8], _: &mut Vec<Event>) {}
}
