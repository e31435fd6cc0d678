//! A function's name with its namespaces and classes, in the compiler's own spelling.

use gimli::{DwTag, UnitOffset};

use super::attributes::Reference;
use super::describe::Die;
use crate::util::limits;
use crate::util::text::printable;

/// Scopes and references that are followed for one name.
const STEPS: usize = 4 * limits::REFERENCE_HOPS;

/// Languages whose compilers name a function in full, or have no scopes.
const UNSCOPED: [gimli::DwLang; 5] = [
    gimli::DW_LANG_C89,
    gimli::DW_LANG_C,
    gimli::DW_LANG_C99,
    gimli::DW_LANG_C11,
    gimli::DW_LANG_Go,
];

/// `None` if the debug information lacks a part of it.
pub fn qualified_name(function: &Die<'_>) -> Option<String> {
    let (mut entry, mut name) = (function.clone(), None);
    let mut parts: Vec<String> = Vec::new();
    let mut is_in_class = false;
    for _ in 0..STEPS {
        let Declaration { tag, name: own, original, is_elsewhere } = Declaration::read(&entry)?;
        name = name.or(own);
        // A definition lies outside its class, and points to the declaration inside it.
        if let Some(original) = original {
            entry = entry.follow(original)?;
            continue;
        }
        let is_function = tag == gimli::DW_TAG_subprogram;
        let is_call = parts.last().is_some_and(|inner| inner.starts_with("operator()"));
        parts.push(match (name.take(), tag) {
            // A function inside another, as in Fortran, is known by its own name.
            _ if is_function && !parts.is_empty() && !is_in_class => return None,
            (Some(name), _) => name,
            (None, gimli::DW_TAG_namespace) => "(anonymous namespace)".into(),
            (None, _) if is_function || is_elsewhere => return None,
            (None, _) if is_call => "{lambda}".into(),
            (None, _) => "{unnamed type}".into(),
        });
        is_in_class = !is_function;
        if parts.iter().map(String::len).sum::<usize>() > limits::NAME_BYTES
            || has_no_scopes(&entry)
        {
            return None;
        }
        match entry.unit.parent_of(entry.offset)? {
            Some(parent) => entry.offset = parent,
            None => {
                parts.reverse();
                return Some(parts.join("::"));
            }
        }
    }
    None
}

/// This saves the pass over the unit.
fn has_no_scopes(entry: &Die<'_>) -> bool {
    let unit = entry.unit.entries();
    let root = unit.entry(UnitOffset(unit.header.header_size())).ok();
    let language = root.and_then(|root| root.attr_value(gimli::DW_AT_language));
    matches!(language, Some(gimli::AttributeValue::Language(it)) if UNSCOPED.contains(&it))
}

struct Declaration {
    tag: DwTag,
    name: Option<String>,
    original: Option<Reference>,
    /// It is a class that a type unit describes.
    is_elsewhere: bool,
}

impl Declaration {
    fn read(entry: &Die<'_>) -> Option<Self> {
        let unit = entry.unit.entries();
        let read = unit.entry(UnitOffset(entry.offset)).ok()?;
        let name = read.attr_value(gimli::DW_AT_name).and_then(|name| unit.attr_string(name).ok());
        let original = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]
            .into_iter()
            .find_map(|attribute| Reference::from_value(read.attr_value(attribute)?));
        Some(Self {
            tag: read.tag(),
            name: name.filter(|name| !name.is_empty()).map(|name| printable(&name).into_owned()),
            original,
            is_elsewhere: read.attr_value(gimli::DW_AT_signature).is_some(),
        })
    }
}
