//! Which namespace, class or function each entry of a unit is declared in.
//!
//! An entry does not point to its parent, so this takes a pass over the unit up to that entry.

use gimli::DwTag;

use super::basics::UnitRef;
use super::skim::{Skimmed, Skimmer};

const SCOPE_TAGS: [DwTag; 5] = [
    gimli::DW_TAG_namespace,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_union_type,
    gimli::DW_TAG_subprogram,
];

#[derive(Default)]
pub struct Nesting {
    /// Where the enclosing scope changes, by offset: from each offset on it is the one at the
    /// second, or none if that is 0. Only what functions and classes need is listed.
    changes: Vec<(u32, u32)>,
    /// The entries before this offset have been read.
    end: usize,
    is_damaged: bool,
    /// The next pass goes to the unit's end, so that it is the last.
    reads_all: bool,
}

impl Nesting {
    pub fn expect_many(&mut self) {
        self.reads_all = true;
    }

    /// `offset` is that of a namespace, a class or a function. `None` if the unit is damaged.
    pub fn parent_of(&mut self, unit: UnitRef<'_>, offset: usize) -> Option<Option<usize>> {
        if offset >= self.end {
            self.end = if self.reads_all { usize::MAX } else { offset + 1 };
            self.reads_all = true;
            self.is_damaged = self.read(unit).is_none();
        }
        let after = self.changes.partition_point(|&(from, _)| from as usize <= offset);
        let parent = self.changes[..after].last().map(|&(_, parent)| parent as usize);
        (!self.is_damaged).then_some(parent.filter(|&parent| parent != 0))
    }

    fn read(&mut self, unit: UnitRef<'_>) -> Option<()> {
        let (mut changes, mut open) = (Vec::<(u32, u32)>::new(), Vec::<(isize, u32)>::new());
        let mut entries = Skimmer::new(unit).ok()?;
        while let Some(Skimmed { offset, depth, abbreviation, .. }) = entries.next_entry().ok()?
            && offset < self.end
        {
            while open.pop_if(|(level, _)| *level >= depth).is_some() {}
            if SCOPE_TAGS.contains(&abbreviation.tag()) {
                let (offset, parent) =
                    (offset.try_into().ok()?, open.last().map_or(0, |&(_, parent)| parent));
                if changes.last().map_or(0, |&(_, last)| last) != parent {
                    changes.push((offset, parent));
                }
                open.push((depth, offset));
            }
        }
        changes.shrink_to_fit();
        self.changes = changes;
        Some(())
    }
}
