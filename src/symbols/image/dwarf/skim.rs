//! A quick walk over a unit's entries that reads only their tags.
//!
//! Finding one function takes a pass over all entries before it, unless the compiler has said how long
//! each is, which clang never does. gimli works out the size of every attribute each time. Here that is
//! done once for each abbreviation, which makes the pass several times as fast.

use gimli::{Abbreviation, Reader, UnitOffset};

use super::basics::{Slice, UnitRef};

/// Compilers number their abbreviations from 1. Any with a higher code are left to gimli.
const CODES: u64 = 1 << 14;

/// What follows some attributes of fixed sizes.
#[derive(Clone, Copy)]
enum Then {
    Leb128,
    String,
    /// Bytes, after their count as a LEB128.
    Block,
    /// The same, with the count in one byte.
    ShortBlock,
}

/// How to get past the attributes of an abbreviation.
struct Shape<'a> {
    abbreviation: &'a Abbreviation,
    /// `None` if it has a form that is too rare to be worth a step.
    steps: Option<Box<[(usize, Then)]>>,
    /// The bytes of fixed size after the last step.
    rest: usize,
    /// The size of its last attribute, if that says where the entry after its children is.
    sibling_size: Option<usize>,
}

pub struct Skimmed<'a> {
    pub offset: usize,
    pub depth: isize,
    pub abbreviation: &'a Abbreviation,
    sibling_size: Option<usize>,
}

pub struct Skimmer<'a> {
    unit: UnitRef<'a>,
    /// From the next entry to the unit's end.
    input: Slice<'a>,
    depth: isize,
    /// By code.
    shapes: Vec<Option<Shape<'a>>>,
}

impl<'a> Skimmer<'a> {
    pub fn new(unit: UnitRef<'a>) -> gimli::Result<Self> {
        let input = unit.header.range_from(unit.header.root_offset()..)?;
        Ok(Self { unit, input, depth: 0, shapes: Vec::new() })
    }

    fn offset(&self) -> usize {
        self.unit.header.length_including_self() - self.input.len()
    }

    /// Moves past the next entry's attributes.
    #[inline(always)]
    pub fn next_entry(&mut self) -> gimli::Result<Option<Skimmed<'a>>> {
        while !self.input.is_empty() {
            let (offset, depth) = (self.offset(), self.depth);
            let code = match self.input.slice()[0] {
                // Nearly every code has one byte, which is quicker to read without a call.
                code @ ..0x80 => self.input.skip(1).map(|()| code.into())?,
                _ => self.input.read_uleb128()?,
            };
            if code == 0 {
                self.depth -= 1;
                continue;
            }
            let known = self.shapes.get(code as usize).and_then(Option::as_ref);
            let (abbreviation, sibling_size) = match known {
                Some(shape @ Shape { steps: Some(steps), .. }) if code < CODES => {
                    skip(&mut self.input, steps, shape.rest)?;
                    (shape.abbreviation, shape.sibling_size)
                }
                _ => self.skip_with_gimli(offset, code)?,
            };
            self.depth += isize::from(abbreviation.has_children());
            return Ok(Some(Skimmed { offset, depth, abbreviation, sibling_size }));
        }
        Ok(None)
    }

    /// Jumps over the children of `entry`, which is the latest, if it says how long they are.
    pub fn jump_over_children(&mut self, entry: &Skimmed<'_>) -> gimli::Result<bool> {
        let Some(size) = entry.sibling_size else { return Ok(false) };
        let at = self.offset();
        let sibling = self.unit.header.range_from(UnitOffset(at - size)..)?.read_uint(size)?;
        let Some(length) = (sibling as usize).checked_sub(at) else { return Ok(false) };
        self.input.skip(length)?;
        self.depth = entry.depth;
        Ok(true)
    }

    /// Also learns the entry's shape for the next time.
    #[cold]
    fn skip_with_gimli(
        &mut self,
        offset: usize,
        code: u64,
    ) -> gimli::Result<(&'a Abbreviation, Option<usize>)> {
        let mut entries = self.unit.unit.entries_raw(Some(UnitOffset(offset)))?;
        let abbreviation =
            entries.read_abbreviation()?.ok_or(gimli::Error::InvalidAbbreviationCode(code))?;
        entries.skip_attributes(abbreviation.attributes())?;
        self.input.skip(entries.next_offset().0 - self.offset())?;
        if code >= CODES {
            return Ok((abbreviation, None));
        }
        if self.shapes.len() <= code as usize {
            self.shapes.resize_with(code as usize + 1, || None);
        }
        let shape =
            self.shapes[code as usize].get_or_insert_with(|| Shape::new(self.unit, abbreviation));
        Ok((abbreviation, shape.sibling_size))
    }
}

impl<'a> Shape<'a> {
    fn new(unit: UnitRef<'_>, abbreviation: &'a Abbreviation) -> Self {
        let (mut steps, mut rest, mut is_usual) = (Vec::new(), 0, true);
        for attribute in abbreviation.attributes() {
            if let Some(size) = attribute.size(&unit.header) {
                rest += size;
            } else if let Some(then) = Then::of(attribute.form()) {
                steps.push((std::mem::take(&mut rest), then));
            } else {
                is_usual = false;
            }
        }
        let sibling =
            abbreviation.attributes().last().filter(|it| it.name() == gimli::DW_AT_sibling);
        let sibling_size = match sibling.map(|it| it.form()) {
            _ if !abbreviation.has_children() => None,
            Some(gimli::DW_FORM_ref1) => Some(1),
            Some(gimli::DW_FORM_ref2) => Some(2),
            Some(gimli::DW_FORM_ref4) => Some(4),
            _ => None,
        };
        Self { abbreviation, steps: is_usual.then(|| steps.into()), rest, sibling_size }
    }
}

impl Then {
    fn of(form: gimli::DwForm) -> Option<Self> {
        match form {
            gimli::DW_FORM_udata
            | gimli::DW_FORM_sdata
            | gimli::DW_FORM_ref_udata
            | gimli::DW_FORM_strx
            | gimli::DW_FORM_addrx
            | gimli::DW_FORM_loclistx
            | gimli::DW_FORM_rnglistx
            | gimli::DW_FORM_GNU_addr_index
            | gimli::DW_FORM_GNU_str_index => Some(Self::Leb128),
            gimli::DW_FORM_string => Some(Self::String),
            gimli::DW_FORM_exprloc | gimli::DW_FORM_block => Some(Self::Block),
            gimli::DW_FORM_block1 => Some(Self::ShortBlock),
            _ => None,
        }
    }
}

#[inline]
fn skip(input: &mut Slice<'_>, steps: &[(usize, Then)], rest: usize) -> gimli::Result<()> {
    for &(fixed, then) in steps {
        input.skip(fixed)?;
        let length = match then {
            Then::Leb128 => input.skip_leb128().map(|()| 0)?,
            Then::String => input.find(0).map_or(usize::MAX, |end| end + 1),
            Then::Block => input.read_uleb128()?.try_into().unwrap_or(usize::MAX),
            Then::ShortBlock => input.read_u8()?.into(),
        };
        input.skip(length)?;
    }
    input.skip(rest)
}
