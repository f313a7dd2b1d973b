//! A module's declarations.

use crate::arena::Arena;
use crate::body::{Body, Scope};
use crate::const_expr::ConstExpr;
use crate::effects::Effects;
use crate::ids::{DataId, ElemId, FuncId, GlobalId, Id, Item, MemoryId, OpaqueId, TableId, TagId, TypeId};
use crate::link;
use crate::numeric::Ty;
use crate::opaque::{Meaning, Opaque};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wasmparser::{
    BlockType, CompositeInnerType, CompositeType, FuncType, GlobalType, MemoryType, RefType, SubType, TableType,
    ValType, WasmFeatures as Features,
};

/// A body is long if it has more than one op in this many of the module's.
const SHARE_OF_A_LONG_BODY: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub types: Arena<TypeId, Type>,
    pub funcs: Arena<FuncId, Func>,
    /// Indexed by [`FuncId`], and empty for imported and removed functions. The bodies stand apart so that they can
    /// change in parallel while the declarations are shared.
    pub bodies: Vec<Body>,
    pub tables: Arena<TableId, Table>,
    pub memories: Arena<MemoryId, Memory>,
    pub globals: Arena<GlobalId, Global>,
    pub tags: Arena<TagId, Tag>,
    pub exports: Vec<Export>,
    pub start: Option<FuncId>,
    pub elems: Arena<ElemId, Elem>,
    pub datas: Arena<DataId, Data>,
    pub opaques: Vec<Opaque>,
    /// Every custom section but `name`. All are written, so the stale ones must be taken out first.
    pub customs: Vec<Custom>,
    pub name: Option<String>,
    /// As the name section has them: not demangled.
    pub names: FxHashMap<Item, String>,
    /// The proposals that the input's instructions and signatures use, and that a rewrite may therefore use.
    pub features: UsedFeatures,
    /// What the input had. Platforms limit these numbers.
    pub as_read: Counts,
    /// What the linker's relocations tell, until [`Module::forget_link`].
    pub link: Option<link::Link>,
    /// Why the input's relocations gave no `link`.
    pub ignored_relocations: Option<link::Unusable>,
    pub(crate) plain_types: FxHashMap<FuncType, TypeId>,
    pub(crate) opaque_ids: FxHashMap<Opaque, OpaqueId>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub defined_funcs: usize,
    pub data_segments: usize,
}

/// A set of proposals that starts empty.
#[derive(Clone, Copy, Debug)]
pub struct UsedFeatures(pub Features);

impl Default for UsedFeatures {
    fn default() -> Self {
        UsedFeatures(Features::empty())
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub def: SubType,
    /// The ids of its recursion group, which is kept or removed whole.
    pub group: Range<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub module: String,
    pub name: String,
    /// Imports are written in this order.
    pub position: u32,
}

/// Where a table or global comes from.
#[derive(Clone, Debug)]
pub enum Source<T> {
    Imported(Import),
    Own(T),
}

impl<T> Source<T> {
    pub fn import(&self) -> Option<&Import> {
        if let Source::Imported(import) = self { Some(import) } else { None }
    }

    pub fn own(&self) -> Option<&T> {
        if let Source::Own(init) = self { Some(init) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Func {
    pub ty: TypeId,
    pub import: Option<Import>,
    /// An upper bound on what a call does. Whoever adds behaviour to the body must reset it and `may_return`.
    pub effects: Effects,
    pub may_return: bool,
}

impl Func {
    pub fn new(ty: TypeId, import: Option<Import>) -> Func {
        Func { ty, import, effects: Effects::all(), may_return: true }
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    pub ty: TableType,
    /// An own table without an initializer holds nulls.
    pub source: Source<Option<ConstExpr>>,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub ty: MemoryType,
    pub import: Option<Import>,
}

impl Memory {
    pub fn index_ty(&self) -> Ty {
        if self.ty.memory64 { Ty::I64 } else { Ty::I32 }
    }

    pub fn page_size(&self) -> u64 {
        1 << self.ty.page_size_log2.unwrap_or(16)
    }

    /// The bytes that are in bounds in every instance.
    pub fn minimum_size(&self) -> u64 {
        self.ty.initial.saturating_mul(self.page_size())
    }
}

#[derive(Clone, Debug)]
pub struct Global {
    pub ty: GlobalType,
    pub source: Source<ConstExpr>,
}

#[derive(Clone, Debug)]
pub struct Tag {
    pub ty: TypeId,
    pub import: Option<Import>,
}

#[derive(Clone, Debug)]
pub struct Export {
    pub name: String,
    pub item: Item,
}

/// A declarative segment is read as an empty passive one; the writer declares what `ref.func` needs.
#[derive(Clone, Debug)]
pub struct Elem {
    pub active: Option<(TableId, ConstExpr)>,
    pub ty: RefType,
    pub items: Vec<ConstExpr>,
}

#[derive(Clone, Debug)]
pub struct Data {
    pub active: Option<(MemoryId, ConstExpr)>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Custom {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether it comes before every standard section, where loaders look for some, such as `dylink`.
    pub is_leading: bool,
}

impl Module {
    /// Panics for a struct or array type, which no valid module calls.
    #[inline]
    pub fn signature(&self, ty: TypeId) -> &FuncType {
        self.types[ty].def.unwrap_func()
    }

    #[inline]
    pub fn signature_of(&self, func: FuncId) -> &FuncType {
        self.signature(self.funcs[func].ty)
    }

    /// Whether a call through one type can reach a function of another.
    pub fn has_subtyping(&self) -> bool {
        self.types.iter().any(|(_, ty)| !ty.def.supertype_idxs.is_empty())
    }

    /// The id of this signature, if the module has it.
    pub fn find_type(&self, signature: &FuncType) -> Option<TypeId> {
        self.plain_types.get(signature).copied().filter(|&id| self.types.get(id).is_some())
    }

    pub fn intern_type(&mut self, signature: FuncType) -> TypeId {
        if let Some(id) = self.find_type(&signature) {
            return id;
        }
        let inner = CompositeInnerType::Func(signature.clone());
        let composite_type = CompositeType { inner, shared: false, descriptor_idx: None, describes_idx: None };
        let def = SubType { is_final: true, supertype_idxs: Vec::new(), composite_type };
        let index = self.types.id_limit() as u32;
        let id = self.types.push(Type { def, group: index..index + 1 });
        self.plain_types.insert(signature, id);
        id
    }

    pub fn intern_opaque(&mut self, opaque: Opaque) -> OpaqueId {
        if let Some(&id) = self.opaque_ids.get(&opaque) {
            return id;
        }
        // Function passes cannot add one, and may come to need it.
        if opaque.meaning == Meaning::Get && !opaque.effects.contains(Effects::TRAPS) {
            self.intern_opaque(opaque.trapping());
        }
        let id = OpaqueId::new(self.opaques.len());
        self.opaques.push(opaque.clone());
        self.opaque_ids.insert(opaque, id);
        id
    }

    /// The type of a block without parameters that leaves these values.
    pub fn scope_yielding(&mut self, results: &[ValType]) -> Scope {
        match *results {
            [] => Scope::VOID,
            [ty] => Scope::yielding(ty),
            _ => {
                let ty = self.intern_type(FuncType::new([], results.iter().copied()));
                Scope { ty: BlockType::FuncType(ty.0), results: results.len() as u16, ..Scope::VOID }
            }
        }
    }

    pub fn add_func(&mut self, func: Func, body: Body) -> FuncId {
        self.bodies.push(body);
        self.funcs.push(func)
    }

    /// How many functions can be added before the module has more than the input had.
    pub fn room_for_funcs(&self) -> usize {
        self.as_read.defined_funcs.saturating_sub(self.defined_funcs().count())
    }

    pub fn retain_funcs(&mut self, mut keep: impl FnMut(FuncId) -> bool) {
        self.funcs.retain(|id, _| {
            let kept = keep(id);
            if !kept {
                self.bodies[id] = Body::default();
            }
            kept
        });
    }

    pub fn is_defined(&self, func: FuncId) -> bool {
        self.funcs.get(func).is_some_and(|func| func.import.is_none())
    }

    /// The functions that have a body, in the order of writing.
    pub fn defined_funcs(&self) -> impl DoubleEndedIterator<Item = FuncId> + Clone {
        self.funcs.iter().filter(|(_, func)| func.import.is_none()).map(|(id, _)| id)
    }

    /// Calls `read` on every body in parallel. The result is indexed by [`FuncId`].
    pub fn map_bodies<T: Send + Default>(&self, read: impl Fn(FuncId, &Body) -> T + Sync) -> Vec<T> {
        let bodies = self.bodies.par_iter().enumerate().map(|(index, body)| (FuncId::new(index), body));
        bodies.map(|(id, body)| if self.is_defined(id) { read(id, body) } else { T::default() }).collect()
    }

    /// Calls `edit` on every body in parallel, with a module that has no bodies. It says whether it changed the body.
    pub fn edit_bodies(&mut self, edit: impl Fn(&Module, FuncId, &mut Body) -> bool + Sync) -> bool {
        self.for_each_body(|module, func, body| body.edit(|body| edit(module, func, body)))
    }

    /// Like [`Module::edit_bodies`], for a caller that calls [`Body::edit`] itself.
    pub fn for_each_body(&mut self, visit: impl Fn(&Module, FuncId, &mut Body) -> bool + Sync) -> bool {
        let mut bodies = std::mem::take(&mut self.bodies);
        // A long body that came last would leave the other threads idle.
        let long = bodies.iter().map(|body| body.code.len()).sum::<usize>() / SHARE_OF_A_LONG_BODY;
        let all = bodies.iter_mut().enumerate().map(|(index, body)| (FuncId::new(index), body));
        let (long, short): (Vec<_>, Vec<_>) =
            all.filter(|&(func, _)| self.is_defined(func)).partition(|(_, body)| body.code.len() > long);
        let visit_all = |bodies: Vec<_>, at_once: usize| {
            let changes = bodies.into_par_iter().with_max_len(at_once).map(|(func, body)| visit(self, func, body));
            changes.reduce(|| false, |a, b| a | b)
        };
        let changes = rayon::join(|| visit_all(long, 1), || visit_all(short, 8));
        self.bodies = bodies;
        changes.0 || changes.1
    }

    pub fn export(&self, name: &str) -> Option<Item> {
        self.exports.iter().find(|export| export.name == name).map(|export| export.item)
    }

    pub fn import(&self, item: Item) -> Option<&Import> {
        match item {
            Item::Func(id) => self.funcs[id].import.as_ref(),
            Item::Table(id) => self.tables[id].source.import(),
            Item::Memory(id) => self.memories[id].import.as_ref(),
            Item::Global(id) => self.globals[id].source.import(),
            Item::Tag(id) => self.tags[id].import.as_ref(),
            Item::Type(_) | Item::Elem(_) | Item::Data(_) => None,
        }
    }

    /// Whether the host can reach `item` by name. Takes time in proportion to the exports.
    pub fn is_public(&self, item: Item) -> bool {
        self.import(item).is_some() || self.exports.iter().any(|export| export.item == item)
    }

    pub fn custom(&self, name: &str) -> Option<&[u8]> {
        self.customs.iter().find(|custom| custom.name == name).map(|custom| &custom.bytes[..])
    }

    /// Every item, by kind and then in the order of writing.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        fn all<I: Id, T>(arena: &Arena<I, T>, kind: fn(I) -> Item) -> impl Iterator<Item = Item> {
            arena.ids().iter().copied().map(kind)
        }
        all(&self.types, Item::Type)
            .chain(all(&self.funcs, Item::Func))
            .chain(all(&self.tables, Item::Table))
            .chain(all(&self.memories, Item::Memory))
            .chain(all(&self.globals, Item::Global))
            .chain(all(&self.tags, Item::Tag))
            .chain(all(&self.elems, Item::Elem))
            .chain(all(&self.datas, Item::Data))
    }
}
