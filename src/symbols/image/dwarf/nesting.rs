//! Which namespace, class or function each entry of a unit is declared in.
//!
//! An entry does not point to its parent, so this takes a pass over the unit.

use gimli::DwTag;

use super::basics::UnitRef;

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
        let mut entries = unit.entries_raw(None).ok()?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset().0.try_into().ok()?, entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
            entries.skip_attributes(abbreviation.attributes()).ok()?;
            while open.pop_if(|(level, _)| *level >= depth).is_some() {}
            if SCOPE_TAGS.contains(&abbreviation.tag()) {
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
