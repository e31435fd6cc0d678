//! The names of inlined functions, which a PDB keeps among its types.

use std::sync::Arc;

use bstr::ByteSlice;
use pdb::{
    FallibleIterator, IdData, IdIndex, IdInformation, Item, ItemIndex, TypeData, TypeIndex,
    TypeInformation,
};

use super::pages::damaged;
use super::streams::Streams;
use crate::model::source::Function;
use crate::util::parallel::lock;
use crate::util::text::printable;

/// Only these are parsed: the reader allocates whatever a list claims to need.
const FUNCTIONS_AND_STRINGS: [u16; 3] = [0x1601, 0x1602, 0x1605];
const CLASSES_AND_UNIONS: [u16; 7] = [0x1504, 0x1505, 0x1506, 0x1519, 0x1608, 0x1609, 0x160a];

struct Items<'a> {
    ids: Vec<Item<'a, IdIndex>>,
    classes: Vec<Item<'a, TypeIndex>>,
}

self_cell::self_cell!(
    pub struct Inlinees {
        owner: (IdInformation<'static>, TypeInformation<'static>),
        #[covariant]
        dependent: Items,
    }
);

impl Inlinees {
    pub fn read(streams: &Streams) -> pdb::Result<Self> {
        let mut file = lock(&streams.file);
        Self::try_new((file.id_information()?, file.type_information()?), |(ids, types)| {
            let ids = ids.iter().filter(|id| Ok(FUNCTIONS_AND_STRINGS.contains(&id.raw_kind())));
            let classes = types.iter().filter(|it| Ok(CLASSES_AND_UNIONS.contains(&it.raw_kind())));
            Ok(Items { ids: ids.collect()?, classes: classes.collect()? })
        })
    }

    pub fn function(&self, id: IdIndex) -> pdb::Result<Arc<Function>> {
        let Items { ids, classes } = self.borrow_dependent();
        let (scope, name) = match find(ids, id).map(Item::<IdIndex>::parse).transpose()? {
            Some(IdData::Function(function)) => {
                let scope = function.scope.and_then(|scope| find(ids, scope));
                match scope.map(Item::<IdIndex>::parse).transpose()? {
                    Some(IdData::String(scope)) => (Some(scope.name), function.name),
                    _ => (None, function.name),
                }
            }
            Some(IdData::MemberFunction(method)) => {
                match find(classes, method.parent).and_then(|class| class.parse().ok()) {
                    Some(TypeData::Class(class)) => (Some(class.name), method.name),
                    Some(TypeData::Union(union)) => (Some(union.name), method.name),
                    _ => (None, method.name),
                }
            }
            // Link-time code generation can refer to the list of another module.
            _ if id.is_cross_module() => return Ok(Arc::default()),
            _ => return Err(damaged("an inlined function is missing")),
        };
        let scopes = scope.iter().flat_map(|scope| scope.as_bytes().split_str("::"));
        let spelled = scopes.map(|scope| match scope.starts_with(b"?A0x") {
            true => b"`anonymous namespace'",
            false => scope,
        });
        let name = bstr::join("::", spelled.chain([name.as_bytes()]));
        Ok(Arc::new(Function { name: Some(printable(&name).into()), ..Function::default() }))
    }
}

fn find<'a, 'b, I: ItemIndex>(items: &'b [Item<'a, I>], index: I) -> Option<&'b Item<'a, I>> {
    let position = items.binary_search_by_key(&index.into(), |item| item.index().into());
    items.get(position.ok()?)
}
