//! The rows of gdb's `info proc mappings` and `info sharedlibrary`.

use crate::model::frame::{ModuleRef, Offset};
use crate::model::process::{Anchor, Mapping};
use crate::parse::cursor::Cursor;
use crate::parse::{Event, LogFormat};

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
    let offset = if cursor.eat("Yes ") || cursor.eat("No ") {
        Offset::FromText(0)
    } else {
        column(&mut cursor).filter(|&size| range.end.checked_sub(range.start) == Some(size))?;
        Offset::InFile(column(&mut cursor)?)
    };
    cursor.take_while(|byte| b" \trwxps-(*)".contains(&byte));
    cursor.eat("target:");
    let path = Some(cursor.rest()).filter(|path| path.starts_with(b"/"))?;
    let mapping = Mapping {
        module: ModuleRef::new(path.strip_suffix(b" (deleted)").unwrap_or(path)),
        anchor: Some(Anchor { address: range.start, offset }),
        range: Some(range),
    };
    Some(Event::Mapping { start, mapping })
}

fn column(cursor: &mut Cursor<'_>) -> Option<u64> {
    cursor.address().filter(|_| cursor.blanks() > 0)
}
