//! Encodes a [`Module`], with the shortest form of everything.

use crate::const_expr::ConstExpr;
use crate::ids::{FuncId, Item, ItemMap, TagId};
use crate::indices::{MapIndices, valid};
use crate::module::{Custom, Export, Import, Module};
use crate::write_body::{EncodedBody, write_body};
use crate::write_names::name_section;
use std::ops::Range;
use wasm_encoder::{self as enc, Encode, reencode::Reencode};
use wasmparser::HeapType;

#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Writes a name section.
    pub names: bool,
}

pub struct Encoded {
    pub bytes: Vec<u8>,
    /// The index that each item got.
    pub indices: ItemMap<u32>,
    /// In the order of the code section.
    pub funcs: Vec<EncodedFunc>,
}

pub struct EncodedFunc {
    pub id: FuncId,
    /// Where the locals and code are in the file.
    pub range: Range<usize>,
    /// For each op that has an origin, its offset within `range` and its offset in the input.
    pub origins: Vec<(u32, u32)>,
}

pub fn write(module: &Module, options: WriteOptions) -> Encoded {
    let mut imports: Vec<_> = module.items().filter_map(|item| Some((item, module.import(item)?))).collect();
    imports.sort_by_key(|(_, import)| import.position);
    let (mut indices, mut counts) = (ItemMap::default(), [0; Item::KINDS.len()]);
    for item in
        imports.iter().map(|&(item, _)| item).chain(module.items().filter(|&item| module.import(item).is_none()))
    {
        let count = &mut counts[item.kind_and_id().0];
        indices[item] = *count;
        *count += 1;
    }
    let bodies = module.map_bodies(|func, body| write_body(module, func, body, &indices));

    let mut writer = Writer { module, mapped: MapIndices(|item| indices[item]), out: enc::Module::new() };
    writer.customs(|custom| custom.is_leading);
    writer.types();
    writer.imports(&imports);
    writer.declarations();
    writer.exports();
    writer.elems(&bodies);
    if bodies.iter().any(|body| body.names_data) {
        writer.out.section(&enc::DataCountSection { count: module.datas.ids().len() as u32 });
    }
    let funcs = writer.code(bodies);
    writer.datas();
    if options.names && (module.name.is_some() || !module.names.is_empty()) {
        writer.out.section(&name_section(module, &indices));
    }
    writer.customs(|custom| !custom.is_leading);
    Encoded { bytes: writer.out.finish(), indices, funcs }
}

struct Writer<'a, F> {
    module: &'a Module,
    mapped: MapIndices<F>,
    out: enc::Module,
}

impl<F: FnMut(Item) -> u32> Writer<'_, F> {
    fn index(&mut self, item: Item) -> u32 {
        self.mapped.0(item)
    }

    fn add(&mut self, entries: u32, section: &impl enc::Section) {
        if entries > 0 {
            self.out.section(section);
        }
    }

    fn customs(&mut self, wanted: impl Fn(&Custom) -> bool) {
        for custom in self.module.customs.iter().filter(|custom| wanted(custom)) {
            self.out.section(&enc::CustomSection { name: (&custom.name).into(), data: (&custom.bytes).into() });
        }
    }

    fn types(&mut self) {
        let (types, mut section) = (&self.module.types, enc::TypeSection::new());
        for group in types.ids().chunk_by(|&a, &b| types[a].group == types[b].group) {
            let defs: Vec<_> = group.iter().map(|&id| valid(self.mapped.sub_type(types[id].def.clone()))).collect();
            match &defs[..] {
                [def] => section.ty().subtype(def),
                _ => section.ty().rec(defs),
            }
        }
        self.add(section.len(), &section);
    }

    fn tag_type(&mut self, tag: TagId) -> enc::TagType {
        enc::TagType { kind: enc::TagKind::Exception, func_type_idx: self.index(Item::Type(self.module.tags[tag].ty)) }
    }

    fn imports(&mut self, imports: &[(Item, &Import)]) {
        let (module, mut section) = (self.module, enc::ImportSection::new());
        for &(item, import) in imports {
            let ty = match item {
                Item::Func(id) => enc::EntityType::Function(self.index(Item::Type(module.funcs[id].ty))),
                Item::Table(id) => valid(self.mapped.table_type(module.tables[id].ty)).into(),
                Item::Memory(id) => valid(self.mapped.memory_type(module.memories[id].ty)).into(),
                Item::Global(id) => valid(self.mapped.global_type(module.globals[id].ty)).into(),
                Item::Tag(id) => self.tag_type(id).into(),
                Item::Type(_) | Item::Elem(_) | Item::Data(_) => unreachable!("{item:?} cannot be imported"),
            };
            section.import(&import.module, &import.name, ty);
        }
        self.add(section.len(), &section);
    }

    /// The module's own functions, tables, memories, tags and globals.
    fn declarations(&mut self) {
        let module = self.module;
        let (mut funcs, mut tables) = (enc::FunctionSection::new(), enc::TableSection::new());
        let (mut memories, mut tags, mut globals) =
            (enc::MemorySection::new(), enc::TagSection::new(), enc::GlobalSection::new());
        for id in module.defined_funcs() {
            funcs.function(self.index(Item::Type(module.funcs[id].ty)));
        }
        for (_, table) in module.tables.iter() {
            let ty = valid(self.mapped.table_type(table.ty));
            match table.source.own() {
                Some(Some(init)) => tables.table_with_init(ty, &self.mapped.expr(init)),
                Some(None) => tables.table(ty),
                None => continue,
            };
        }
        for (_, memory) in module.memories.iter().filter(|(_, memory)| memory.import.is_none()) {
            memories.memory(valid(self.mapped.memory_type(memory.ty)));
        }
        for (id, _) in module.tags.iter().filter(|(_, tag)| tag.import.is_none()) {
            tags.tag(self.tag_type(id));
        }
        for (ty, init) in module.globals.iter().filter_map(|(_, global)| Some((global.ty, global.source.own()?))) {
            globals.global(valid(self.mapped.global_type(ty)), &self.mapped.expr(init));
        }
        self.add(funcs.len(), &funcs);
        self.add(tables.len(), &tables);
        self.add(memories.len(), &memories);
        self.add(tags.len(), &tags);
        self.add(globals.len(), &globals);
    }

    fn exports(&mut self) {
        let mut section = enc::ExportSection::new();
        for &Export { ref name, item } in &self.module.exports {
            let kind = match item {
                Item::Func(_) => enc::ExportKind::Func,
                Item::Table(_) => enc::ExportKind::Table,
                Item::Memory(_) => enc::ExportKind::Memory,
                Item::Global(_) => enc::ExportKind::Global,
                Item::Tag(_) => enc::ExportKind::Tag,
                Item::Type(_) | Item::Elem(_) | Item::Data(_) => unreachable!("{item:?} cannot be exported"),
            };
            section.export(name, kind, self.index(item));
        }
        self.add(section.len(), &section);
        if let Some(start) = self.module.start {
            let function_index = self.index(Item::Func(start));
            self.out.section(&enc::StartSection { function_index });
        }
    }

    fn elems(&mut self, bodies: &[EncodedBody]) {
        let mut section = enc::ElementSection::new();
        for (_, elem) in self.module.elems.iter() {
            let index = |item: &ConstExpr| {
                if let ConstExpr::Func(func) = *item { Some(self.index(Item::Func(func))) } else { None }
            };
            let funcs: Option<Vec<_>> = elem.items.iter().map(index).collect();
            let items = match funcs.filter(|_| elem.ty.heap_type() == HeapType::FUNC) {
                Some(funcs) => enc::Elements::Functions(funcs.into()),
                None => {
                    let exprs = elem.items.iter().map(|item| self.mapped.expr(item)).collect();
                    enc::Elements::Expressions(valid(self.mapped.ref_type(elem.ty)), exprs)
                }
            };
            match &elem.active {
                Some((table, offset)) => {
                    let table = Some(self.index(Item::Table(*table))).filter(|&index| index != 0);
                    section.active(table, &self.mapped.expr(offset), items)
                }
                None => section.passive(items),
            };
        }
        let undeclared = self.undeclared_funcs(bodies);
        if !undeclared.is_empty() {
            section.declared(enc::Elements::Functions(undeclared.into()));
        }
        self.add(section.len(), &section);
    }

    /// The targets of `ref.func` in code that nothing outside the code mentions.
    fn undeclared_funcs(&mut self, bodies: &[EncodedBody]) -> Vec<u32> {
        let (module, mut declared) = (self.module, ItemMap::<bool>::default());
        module.exports.iter().for_each(|export| declared[export.item] = true);
        for item in module.items().filter(|item| matches!(item, Item::Table(_) | Item::Global(_) | Item::Elem(_))) {
            module.for_each_use(item, &mut |used| declared[used] = true);
        }
        let referenced = bodies.iter().flat_map(|body| &body.referenced).map(|&func| Item::Func(func));
        referenced.filter(|&func| !std::mem::replace(&mut declared[func], true)).map(|func| self.index(func)).collect()
    }

    fn code(&mut self, mut bodies: Vec<EncodedBody>) -> Vec<EncodedFunc> {
        let (mut contents, mut funcs) = (Vec::new(), Vec::new());
        self.module.defined_funcs().count().encode(&mut contents);
        for id in self.module.defined_funcs() {
            let EncodedBody { bytes, origins, .. } = std::mem::take(&mut bodies[id]);
            bytes.encode(&mut contents);
            funcs.push(EncodedFunc { id, range: contents.len() - bytes.len()..contents.len(), origins });
        }
        self.add(funcs.len() as u32, &enc::RawSection { id: enc::SectionId::Code.into(), data: &contents });
        for EncodedFunc { range, .. } in &mut funcs {
            let start = self.out.len() - contents.len();
            *range = start + range.start..start + range.end;
        }
        funcs
    }

    fn datas(&mut self) {
        let mut section = enc::DataSection::new();
        for (_, data) in self.module.datas.iter() {
            let bytes = data.bytes.iter().copied();
            match &data.active {
                Some((memory, offset)) => {
                    section.active(self.index(Item::Memory(*memory)), &self.mapped.expr(offset), bytes)
                }
                None => section.passive(bytes),
            };
        }
        self.add(section.len(), &section);
    }
}
