//! The lines of `/proc/PID/maps`, wherever a log quotes them.

use crate::log::parse::cursor::{Cursor, Words};
use crate::log::parse::{Event, LogFormat};
use crate::model::module_map::Mapping;
use crate::util::number;

/// Each with the last digit of the address before it, which is that of a page.
const PERMISSIONS: [&str; 5] = ["0 r--p ", "0 r-xp ", "0 rw-p ", "0 rwxp ", "0 ---p "];

#[derive(Clone)]
pub struct Maps;

impl LogFormat for Maps {
    fn literals(&self) -> Vec<&'static str> {
        PERMISSIONS.into()
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(mapping(line).map(|(start, mapping)| Event::Mapping { start, mapping }));
    }
}

/// `START-END PERMISSIONS OFFSET DEVICE INODE PATH`, and where in the line it starts.
pub fn mapping(line: &[u8]) -> Option<(usize, Mapping)> {
    let permissions = PERMISSIONS.iter().find_map(|text| line.position_of(text))?;
    let in_range = |byte: &&u8| byte.is_ascii_hexdigit() || **byte == b'-';
    let start = permissions - line[..permissions].iter().rev().take_while(in_range).count();
    let mut cursor = Cursor::new(line, start);
    let address = cursor.hex()?;
    cursor.expect("-")?;
    let end = cursor.hex()?;
    let [permissions, offset, _device, _inode] = [(); 4].map(|()| {
        cursor.blanks();
        cursor.word()
    });
    cursor.blanks();
    if !cursor.sees("/") {
        return None;
    }
    let path = cursor.rest();
    let is_executable = permissions.contains(&b'x');
    Some((start, Mapping::segment(path, address..end, number::hex(offset)?, is_executable)))
}
