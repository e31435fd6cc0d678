//! The rows of gdb's `info proc mappings` and `info sharedlibrary`.

use crate::log::parse::cursor::Cursor;
use crate::log::parse::{Event, LogFormat};
use crate::model::frame::{ModuleRef, Offset};
use crate::model::module_map::{Anchor, Mapping};

#[derive(Clone)]
pub struct GdbMaps;

impl LogFormat for GdbMaps {
    fn literals(&self) -> Vec<&'static str> {
        vec![" 0x…/", "\t0x…/"]
    }

    fn read(&mut self, line: &[u8], events: &mut Vec<Event>) {
        events.extend(Cursor::at_each(line, "0x").find_map(row));
    }
}

/// `START END SIZE OFFSET [PERMISSIONS] PATH`, or `FROM TO Yes [(*)] PATH`.
fn row(mut cursor: Cursor<'_>) -> Option<Event> {
    let start = cursor.at;
    let range = column(&mut cursor)?..column(&mut cursor)?;
    let in_file = if cursor.eat("Yes ") || cursor.eat("No ") {
        None
    } else {
        let size = column(&mut cursor)?;
        if range.end.checked_sub(range.start) != Some(size) {
            return None;
        }
        Some(column(&mut cursor)?)
    };
    let is_executable = cursor.take_while(|byte| b" \trwxps-(*)".contains(&byte)).contains(&b'x');
    cursor.eat("target:");
    if !cursor.sees("/") {
        return None;
    }
    let path = cursor.rest();
    let mapping = match in_file {
        Some(in_file) => Mapping::segment(path, range, in_file, is_executable),
        None => Mapping {
            module: ModuleRef::new(path),
            anchor: Some(Anchor { address: range.start, offset: Offset::FromText(0) }),
            range: Some(range),
            ..Mapping::default()
        },
    };
    Some(Event::Mapping { start, mapping })
}

fn column(cursor: &mut Cursor<'_>) -> Option<u64> {
    let number = cursor.address()?;
    (cursor.blanks() > 0).then_some(number)
}
