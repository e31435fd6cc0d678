use super::{Dialect, Event};

#[derive(Default)]
pub struct Fatal;

impl Dialect for Fatal {
    fn cues(&self) -> &'static [&'static str] {
        &["\0"]
    }

    fn read(&mut self, _: &[u8], _: &mut Vec<Event>) {}
}
