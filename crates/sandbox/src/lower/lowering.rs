//! What the copy consists of, and which of the module's ops it cannot run.

use toolchains::allocator::Allocator;

use super::decode::{Decoded, Span, decode};
use super::extras::Extras;
use super::layout::{Layout, lowered};
use crate::cause::Cause;
use crate::prepare::imports::Imports;
use crate::prepare::knowledge::Knowledge;
use analysis::calls::Reach;
use ir::link::Link;
use ir::*;
use rustc_hash::FxHashMap;

const BYTES_PER_OP: usize = 2;

/// What a run observes besides its state.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    /// These tell the machine when they are entered.
    pub funcs: Vec<FuncId>,
    /// Whether the bytes that are read and written are marked.
    pub takes_footprints: bool,
}

impl Watch {
    pub fn calls_of(func: Option<FuncId>) -> Watch {
        Watch { funcs: Vec::from_iter(func), takes_footprints: false }
    }
}

/// The memories that hold a mark for each byte of one of the module's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub known: Option<MemoryId>,
    pub hosts: Option<MemoryId>,
    pub reads: Option<MemoryId>,
    pub writes: Option<MemoryId>,
}

/// What the rewriting of every function shares.
pub(crate) struct Lowering<'a> {
    pub module: &'a Module,
    pub knowledge: &'a Knowledge,
    pub imports: &'a Imports,
    pub layout: Layout,
    /// What it takes to follow addresses, if the module has link facts.
    pub extras: Option<Extras>,

    /// Its blocks get tags.
    pub(super) allocator: Option<Allocator>,
    /// Indexed by [`OpaqueId`].
    pub decoded: Vec<Decoded>,
    /// The functions in the copy, sorted.
    pub funcs: Vec<FuncId>,
    /// About how many bytes they take.
    pub code_size: usize,
    pub watch: Watch,
    /// For each type, whether a function of another type looks the same once references are numbers.
    pub(super) is_ambiguous: Vec<bool>,
    pub(super) has_exceptions: bool,
    pub(super) indices: ItemMap<u32>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        module: &'a Module,
        knowledge: &'a Knowledge,
        imports: &'a Imports,
        roots: &[FuncId],
        watch: Watch,
    ) -> Self {
        let mut reach = Reach::new(module, &knowledge.calls);
        roots.iter().for_each(|&root| reach.add_func(root));
        let funcs: Vec<_> = (0..module.funcs.id_limit()).map(FuncId::new).filter(|&func| reach.has(func)).collect();
        let layout = Layout::new(module);
        let mut lowering = Lowering {
            module,
            knowledge,
            imports,
            layout,
            extras: Extras::new(module, layout.tags, layout.pin(), layout.is_written(knowledge.host_settable.len())),

            allocator: Allocator::of(module).filter(|allocator| is_only_called_plainly(module, allocator)),
            decoded: module.opaques.iter().map(decode).collect(),
            code_size: reach.funcs().iter().map(|&func| BYTES_PER_OP * module.bodies[func].code.len()).sum(),
            watch,
            is_ambiguous: ambiguous_types(module, &funcs),
            has_exceptions: module.features.0.intersects(Features::EXCEPTIONS | Features::LEGACY_EXCEPTIONS),
            indices: ItemMap::default(),
            funcs,
        };
        lowering.indices = lowering.number_items();
        lowering
    }

    #[inline]
    pub fn marks(&self, memory: MemoryId) -> Marks {
        let (layout, is_first) = (self.layout, memory == Link::MEMORY);
        let has_footprints = is_first && self.watch.takes_footprints;
        Marks {
            known: self.knowledge.tracks(memory).then_some(layout.known),
            hosts: (is_first && !self.knowledge.host_bytes.is_empty()).then_some(layout.hosts),
            reads: has_footprints.then_some(layout.reads),
            writes: has_footprints.then_some(layout.writes),
        }
    }

    #[inline]
    pub(super) fn is_marked(&self, memory: MemoryId) -> bool {
        self.marks(memory) != Marks::default()
    }

    /// The memories that are as large as `memory`, and say something of each of its bytes.
    pub fn companions(&self, memory: MemoryId) -> impl Iterator<Item = MemoryId> + use<> {
        let Marks { known, hosts, reads, writes } = self.marks(memory);
        [known, hosts, reads, writes, self.extras.map(|extras| extras.tags)].into_iter().flatten()
    }

    /// The bytes that a load or store reaches from its address.
    pub fn span(&self, op: Op) -> Option<Span> {
        match op {
            Op::Load(access, at) | Op::Store(access, at) => {
                Some(Span { memory: at.memory(), offset: at.offset.into(), bytes: access.bytes })
            }
            Op::Opaque(id) if let Decoded::Access(span) = self.decoded[id] => Some(span),
            _ => None,
        }
    }

    /// Why `op` can never run at build time.
    #[inline]
    pub fn obstacle(&self, op: Op) -> Option<Cause> {
        use Op::*;
        let unknown = |item: Item| self.knowledge.unknown[item].then_some(Cause::Unknown(item));
        match op {
            Load(_, at) | Store(_, at) => unknown(Item::Memory(at.memory())),
            GlobalGet(global) | GlobalSet(global) => unknown(Item::Global(global)),
            CallIndirect(_, table) | ReturnCallIndirect(_, table) => unknown(Item::Table(table)),
            MemorySize(memory) | MemoryGrow(memory) if self.module.memories[memory].import.is_some() => {
                Some(Cause::ImportedSize(memory))
            }
            MemorySize(memory) | MemoryGrow(memory) | MemoryFill(memory) | MemoryInit(_, memory) => {
                unknown(Item::Memory(memory))
            }
            MemoryCopy(to, from) => unknown(Item::Memory(to)).or(unknown(Item::Memory(from))),
            Throw(tag) if self.knowledge.tags_may_alias && self.module.tags[tag].import.is_some() => {
                Some(Cause::Unknown(Item::Tag(tag)))
            }
            BrOnCast(..) | BrOnCastFail(..) => Some(Cause::Unsupported("a GC instruction".into())),
            Opaque(id) => match self.decoded[id] {
                Decoded::Unsupported(what) => Some(Cause::Unsupported(what.into())),
                _ => self.module.opaques[id].uses.iter().copied().find_map(unknown),
            },
            _ => None,
        }
    }

    /// Whether a stop at `op` is likely enough to earn it a site.
    pub(super) fn may_stop(&self, op: Op) -> bool {
        matches!(op, Op::GlobalGet(global) if self.knowledge.host_settable.binary_search(&global).is_ok())
            || matches!(op, Op::MemoryGrow(_) | Op::MemoryFill(_) | Op::Throw(_))
            || self.obstacle(op).is_some()
    }
}

/// A type that is not a function's has an empty signature in the copy.
pub(super) fn lowered_signature(module: &Module, ty: TypeId) -> FuncType {
    let lower = |types: &[ValType]| types.iter().copied().map(lowered).collect::<Vec<_>>();
    match module.types.get(ty).map(|ty| &ty.def.composite_type.inner) {
        Some(wasmparser::CompositeInnerType::Func(ty)) => FuncType::new(lower(ty.params()), lower(ty.results())),
        _ => FuncType::new([], []),
    }
}

fn ambiguous_types(module: &Module, funcs: &[FuncId]) -> Vec<bool> {
    let mut types: Vec<_> = funcs.iter().map(|&func| module.funcs[func].ty).collect();
    types.sort_unstable();
    types.dedup();
    let mut alike = FxHashMap::<_, Vec<_>>::default();
    types.into_iter().for_each(|ty| alike.entry(lowered_signature(module, ty)).or_default().push(ty));
    let is_ambiguous = |ty| alike.get(&lowered_signature(module, ty)).is_some_and(|alike| alike[..] != [ty]);
    (0..module.types.id_limit()).map(TypeId::new).map(is_ambiguous).collect()
}

/// Whether each call that allocates or frees during start-up can be seen where it is made.
fn is_only_called_plainly(module: &Module, allocator: &Allocator) -> bool {
    let is_operation = |func: &FuncId| allocator.allocating.contains(func) || allocator.freeing.contains(func);
    let mut items = module.elems.iter().flat_map(|(_, elem)| &elem.items);
    let is_hidden_call = |op: &Op| matches!(op, Op::ReturnCall(func) | Op::RefFunc(func) if is_operation(func));
    let is_allocating = |item: &ConstExpr| matches!(item, ConstExpr::Func(func) if allocator.allocating.contains(func));
    !items.any(is_allocating) && !module.map_bodies(|_, body| body.code.iter().any(is_hidden_call)).contains(&true)
}
