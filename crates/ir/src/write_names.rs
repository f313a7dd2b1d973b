//! Encodes the name section.

use crate::ids::{Item, ItemMap};
use crate::module::Module;
use wasm_encoder::{NameMap, NameSection};

pub(crate) fn name_section(module: &Module, indices: &ItemMap<u32>) -> NameSection {
    let mut section = NameSection::new();
    if let Some(name) = &module.name {
        section.module(name);
    }
    let mut named: Vec<_> = module.items().filter_map(|item| Some((item, module.names.get(&item)?))).collect();
    named.sort_by_key(|&(item, _)| indices[item]);
    let mut subsection = |is_kind: fn(Item) -> bool, add: fn(&mut NameSection, &NameMap)| {
        let mut names = NameMap::new();
        named.iter().filter(|(item, _)| is_kind(*item)).for_each(|&(item, name)| names.append(indices[item], name));
        if !names.is_empty() {
            add(&mut section, &names);
        }
    };
    subsection(|item| matches!(item, Item::Func(_)), NameSection::functions);
    subsection(|item| matches!(item, Item::Type(_)), NameSection::types);
    subsection(|item| matches!(item, Item::Table(_)), NameSection::tables);
    subsection(|item| matches!(item, Item::Memory(_)), NameSection::memories);
    subsection(|item| matches!(item, Item::Global(_)), NameSection::globals);
    subsection(|item| matches!(item, Item::Elem(_)), NameSection::elements);
    subsection(|item| matches!(item, Item::Data(_)), NameSection::data);
    subsection(|item| matches!(item, Item::Tag(_)), NameSection::tags);
    section
}
