//! Which namespace, class or function each entry of a unit is declared in.
//!
//! An entry does not point to its parent, so this takes a pass over the unit.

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

/// Where the enclosing scope changes, by offset: from each offset on it is the one at the
/// second, or none if that is 0. Only what functions and classes need is listed.
#[derive(Default)]
pub struct Nesting(Vec<(u32, u32)>);

impl Nesting {
    pub fn parse(unit: UnitRef<'_>) -> Option<Self> {
        let (mut changes, mut open) = (Vec::<(u32, u32)>::new(), Vec::<(isize, u32)>::new());
        let mut entries = Skimmer::new(unit).ok()?;
        while let Some(Skimmed { offset, depth, abbreviation, .. }) = entries.next_entry().ok()? {
            while open.pop_if(|(level, _)| *level >= depth).is_some() {}
            if SCOPE_TAGS.contains(&abbreviation.tag()) {
                let offset = offset.try_into().ok()?;
                let parent = open.last().map_or(0, |&(_, parent)| parent);
                if changes.last().map_or(0, |&(_, last)| last) != parent {
                    changes.push((offset, parent));
                }
                open.push((depth, offset));
            }
        }
        changes.shrink_to_fit();
        Some(Self(changes))
    }

    /// `offset` is that of a namespace, a class or a function.
    pub fn parent_of(&self, offset: usize) -> Option<usize> {
        let after = self.0.partition_point(|&(from, _)| from as usize <= offset);
        self.0[..after].last().map(|&(_, parent)| parent as usize).filter(|&parent| parent != 0)
    }
}
