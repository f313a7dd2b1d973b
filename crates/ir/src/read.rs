//! Validates a binary module and builds a [`Module`] from it.

use crate::body::Body;
use crate::const_expr::ConstExpr;
use crate::ids::{DataId, ElemId, FuncId, GlobalId, Item, MemoryId, TableId, TagId, TypeId};
use crate::link;
use crate::module::{
    Counts, Custom, Data, Elem, Export, Func, Global, Import, Memory, Module, Source, Table, Tag, Type,
};
use crate::numeric::Ty;
use crate::op::Op;
use crate::read_body::{BodyReader, Converted};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wasmparser::{
    CompositeInnerType, DataKind, ElementItems, ElementKind, Encoding, ExternalKind, FuncToValidate, FuncValidator,
    FunctionBody, KnownCustom, Name, NameSectionReader, Operator, Parser, Payload, RefType, TableInit, TypeRef,
    ValidPayload, Validator, ValidatorResources, WasmFeatures as Features, types::Types,
};

/// The proposals that are read: WebAssembly 3.0, and the others that engines ship.
pub const FEATURES: Features = Features::WASM3
    .union(Features::THREADS)
    .union(Features::LEGACY_EXCEPTIONS)
    .union(Features::WIDE_ARITHMETIC)
    .union(Features::CUSTOM_PAGE_SIZES)
    .union(Features::COMPONENT_MODEL);

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Invalid(#[from] wasmparser::Error),
    #[error("this is a component, not a core module")]
    Component,
    #[error("this is an object file: link it first, then optimize the result")]
    ObjectFile,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Records each op's offset, for [`Code::origin`].
    pub origins: bool,
}

type Result<T> = wasmparser::Result<T>;
type Unchecked<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);

pub fn read(bytes: &[u8], options: ReadOptions) -> std::result::Result<Module, ReadError> {
    let mut module = Module::default();
    let mut sections = link::Sections::default();
    let mut is_leading = true;
    let (funcs, types) = validate_sections(bytes, |payload| match payload {
        Payload::Version { encoding: Encoding::Component, .. } => Err(ReadError::Component),
        _ => {
            sections.note(&payload);
            is_leading &= matches!(payload, Payload::Version { .. } | Payload::CustomSection(_));
            Ok(module.read_section(payload, is_leading)?)
        }
    })?;
    if link::is_object_file(&module) {
        return Err(ReadError::ObjectFile);
    }
    let records_origins = options.origins || module.custom("linking").is_some();

    // Equal types become one, so that comparing ids compares signatures.
    let mut first = FxHashMap::default();
    let first_equal = |&id: &TypeId| *first.entry(types.as_ref().core_type_at_in_module(id.0)).or_insert(id);
    let canonical: Vec<_> = module.types.ids().iter().map(first_equal).collect();
    module.funcs.iter_mut().for_each(|(_, func)| func.ty = canonical[func.ty]);
    module.tags.iter_mut().for_each(|(_, tag)| tag.ty = canonical[tag.ty]);

    let reader = BodyReader { module: &module, canonical: &canonical, records_origins };
    let converted = validate_funcs(funcs, |validator, source| reader.read(validator, source))?;
    module.as_read = Counts { defined_funcs: converted.len(), data_segments: module.datas.ids().len() };
    module.bodies.resize_with(module.funcs.id_limit() - converted.len(), Body::default);
    converted.into_iter().for_each(|converted| module.add_body(converted));
    module.ignored_relocations = link::attach(&mut module, bytes, &sections).err();
    module.remove_block_params();
    if !options.origins {
        module.bodies.iter_mut().for_each(|body| body.code.forget_origins());
    }
    Ok(module)
}

/// Checks a module or a component, with its functions in parallel.
pub fn validate(bytes: &[u8]) -> Result<()> {
    let (funcs, _) = validate_sections(bytes, |_| Result::Ok(()))?;
    validate_funcs(funcs, |validator, source| validator.validate(source)).map(drop)
}

/// Shows `visit` each valid section, and returns the functions, which are still to be validated.
fn validate_sections<'a, E: From<wasmparser::Error>>(
    bytes: &'a [u8],
    mut visit: impl FnMut(Payload<'a>) -> std::result::Result<(), E>,
) -> std::result::Result<(Vec<Unchecked<'a>>, Types), E> {
    let mut validator = Validator::new_with_features(FEATURES);
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let (mut funcs, mut types) = (Vec::new(), None);
    for payload in parser.parse_all(bytes) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(func, source) => funcs.push((func, source)),
            ValidPayload::End(all) => types = Some(all),
            _ => visit(payload)?,
        }
    }
    Ok((funcs, types.expect("parsing ends with an end or an error")))
}

/// Of several errors it returns the first, whatever the threads do.
fn validate_funcs<T: Send>(
    funcs: Vec<Unchecked>,
    check: impl Fn(&mut FuncValidator<ValidatorResources>, &FunctionBody) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = funcs.into_par_iter().map_init(Default::default, |allocations, (func, source)| {
        let mut validator = func.into_validator(std::mem::take(allocations));
        let result = check(&mut validator, &source);
        *allocations = validator.into_allocations();
        result
    });
    results.collect::<Vec<_>>().into_iter().collect()
}

impl Module {
    fn add_body(&mut self, Converted { mut body, opaques, features }: Converted) {
        self.features.0 |= features;
        if !opaques.is_empty() {
            let ids: Vec<_> = opaques.into_iter().map(|opaque| self.intern_opaque(opaque)).collect();
            for op in body.code.iter_mut() {
                if let Op::Opaque(id) = op {
                    *id = ids[*id];
                }
            }
        }
        self.bodies.push(body);
    }

    fn read_section(&mut self, payload: Payload, is_leading: bool) -> Result<()> {
        match payload {
            Payload::TypeSection(groups) => {
                groups.into_iter().try_for_each(|group| group.map(|it| self.read_types(it)))?
            }
            Payload::ImportSection(imports) => {
                let mut positions = 0..;
                each(imports.into_imports(), |import| Ok(self.read_import(import, positions.next().unwrap_or(0))))?
            }
            Payload::FunctionSection(types) => each(types, |ty| Ok(self.funcs.push(Func::new(TypeId(ty), None))))?,
            Payload::TableSection(tables) => each(tables, |table| {
                let init = if let TableInit::Expr(init) = table.init { Some(read_expr(init)?) } else { None };
                Ok(self.tables.push(Table { ty: table.ty, source: Source::Own(init) }))
            })?,
            Payload::MemorySection(types) => each(types, |ty| Ok(self.memories.push(Memory { ty, import: None })))?,
            Payload::TagSection(tags) => {
                each(tags, |tag| Ok(self.tags.push(Tag { ty: TypeId(tag.func_type_idx), import: None })))?
            }
            Payload::GlobalSection(globals) => each(globals, |global| {
                Ok(self.globals.push(Global { ty: global.ty, source: Source::Own(read_expr(global.init_expr)?) }))
            })?,
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter().map(|e| e.map(read_export)).collect::<Result<_>>()?
            }
            Payload::StartSection { func, .. } => self.start = Some(FuncId(func)),
            Payload::ElementSection(elems) => each(elems, |elem| Ok(self.elems.push(read_elem(elem)?)))?,
            Payload::DataSection(datas) => each(datas, |data| Ok(self.datas.push(read_data(data)?)))?,
            Payload::CustomSection(section) => match section.as_known() {
                // A custom section cannot make a module invalid, so a broken one just loses its names.
                KnownCustom::Name(names) => self.read_names(names).unwrap_or_default(),
                _ => {
                    self.customs.push(Custom { name: section.name().into(), bytes: section.data().into(), is_leading })
                }
            },
            _ => {}
        }
        Ok(())
    }

    fn read_types(&mut self, group: wasmparser::RecGroup) {
        let first = self.types.id_limit() as u32;
        let ids = first..first + group.types().len() as u32;
        for def in group.into_types() {
            if let CompositeInnerType::Func(signature) = &def.composite_type.inner {
                if signature.results().len() > 1 {
                    self.features.0 |= Features::MULTI_VALUE;
                }
                if ids.len() == 1 && def.is_final && def.supertype_idxs.is_empty() {
                    self.plain_types.entry(signature.clone()).or_insert(TypeId(first));
                }
            }
            self.types.push(Type { def, group: ids.clone() });
        }
    }

    fn read_import(&mut self, entry: wasmparser::Import, position: u32) -> Item {
        let import = Import { module: entry.module.into(), name: entry.name.into(), position };
        match entry.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                Item::Func(self.funcs.push(Func::new(TypeId(ty), Some(import))))
            }
            TypeRef::Table(ty) => Item::Table(self.tables.push(Table { ty, source: Source::Imported(import) })),
            TypeRef::Memory(ty) => Item::Memory(self.memories.push(Memory { ty, import: Some(import) })),
            TypeRef::Global(ty) => Item::Global(self.globals.push(Global { ty, source: Source::Imported(import) })),
            TypeRef::Tag(tag) => Item::Tag(self.tags.push(Tag { ty: TypeId(tag.func_type_idx), import: Some(import) })),
        }
    }

    fn read_names(&mut self, section: NameSectionReader) -> Result<()> {
        for subsection in section {
            let (names, item): (_, fn(u32) -> Item) = match subsection? {
                Name::Function(names) => (names, |id| Item::Func(FuncId(id))),
                Name::Type(names) => (names, |id| Item::Type(TypeId(id))),
                Name::Table(names) => (names, |id| Item::Table(TableId(id))),
                Name::Memory(names) => (names, |id| Item::Memory(MemoryId(id))),
                Name::Global(names) => (names, |id| Item::Global(GlobalId(id))),
                Name::Element(names) => (names, |id| Item::Elem(ElemId(id))),
                Name::Data(names) => (names, |id| Item::Data(DataId(id))),
                Name::Tag(names) => (names, |id| Item::Tag(TagId(id))),
                Name::Module { name, .. } => {
                    self.name = Some(name.into());
                    continue;
                }
                _ => continue,
            };
            each(names, |naming| Ok(self.names.insert(item(naming.index), naming.name.into())))?;
        }
        Ok(())
    }
}

fn each<T, R>(entries: impl IntoIterator<Item = Result<T>>, mut add: impl FnMut(T) -> Result<R>) -> Result<()> {
    entries.into_iter().try_for_each(|entry| add(entry?).map(drop))
}

fn read_export(export: wasmparser::Export) -> Export {
    let item = match export.kind {
        ExternalKind::Func | ExternalKind::FuncExact => Item::Func(FuncId(export.index)),
        ExternalKind::Table => Item::Table(TableId(export.index)),
        ExternalKind::Memory => Item::Memory(MemoryId(export.index)),
        ExternalKind::Global => Item::Global(GlobalId(export.index)),
        ExternalKind::Tag => Item::Tag(TagId(export.index)),
    };
    Export { name: export.name.into(), item }
}

fn read_elem(elem: wasmparser::Element) -> Result<Elem> {
    let (ty, mut items): (_, Vec<_>) = match elem.items {
        ElementItems::Functions(funcs) => {
            (RefType::FUNC, funcs.into_iter().map(|func| Ok(ConstExpr::Func(FuncId(func?)))).collect::<Result<_>>()?)
        }
        ElementItems::Expressions(ty, exprs) => {
            (ty, exprs.into_iter().map(|expr| read_expr(expr?)).collect::<Result<_>>()?)
        }
    };
    let active = match elem.kind {
        ElementKind::Active { table_index, offset_expr } => {
            Some((TableId(table_index.unwrap_or(0)), read_expr(offset_expr)?))
        }
        ElementKind::Passive => None,
        ElementKind::Declared => {
            items.clear();
            None
        }
    };
    Ok(Elem { active, ty, items })
}

fn read_data(data: wasmparser::Data) -> Result<Data> {
    let active = match data.kind {
        DataKind::Active { memory_index, offset_expr } => Some((MemoryId(memory_index), read_expr(offset_expr)?)),
        DataKind::Passive => None,
    };
    Ok(Data { active, bytes: data.data.into() })
}

fn read_expr(expr: wasmparser::ConstExpr) -> Result<ConstExpr> {
    let mut operators = expr.get_operators_reader();
    Ok(match (operators.read()?, operators.is_end_then_eof()) {
        (Operator::I32Const { value }, true) => ConstExpr::Const(Ty::I32, value.into()),
        (Operator::I64Const { value }, true) => ConstExpr::Const(Ty::I64, value),
        (Operator::F32Const { value }, true) => ConstExpr::Const(Ty::F32, (value.bits() as i32).into()),
        (Operator::F64Const { value }, true) => ConstExpr::Const(Ty::F64, value.bits() as i64),
        (Operator::V128Const { value }, true) => ConstExpr::V128(value.i128()),
        (Operator::GlobalGet { global_index }, true) => ConstExpr::Global(GlobalId(global_index)),
        (Operator::RefFunc { function_index }, true) => ConstExpr::Func(FuncId(function_index)),
        (Operator::RefNull { hty }, true) => ConstExpr::Null(hty),
        _ => {
            let mut reader = expr.get_binary_reader();
            ConstExpr::Compound(reader.read_bytes(reader.bytes_remaining())?.into())
        }
    })
}
