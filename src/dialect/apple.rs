use super::{Dialect, Event};

#[derive(Default)]
pub struct Apple;

impl Dialect for Apple {
    fn cues(&self) -> &'static [&'static str] {
        &["\0"]
    }

    fn read(&mut self, _: &[u8], _: &mut Vec<Event>) {}
}
