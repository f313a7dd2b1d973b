//! The copy as wasmi holds it, with the state that it imports.

use crate::cause::Cause;
use crate::lower::extras::Extras;
use crate::lower::layout::{Layout, Request};
use crate::lower::lowering::Lowering;
use crate::options::Options;
use crate::state::pages::Pages;
use crate::state::provenance::Provenance;
use crate::state::value::Value;
use ir::{GlobalId, Id, MemoryId, ValType};
use std::collections::BTreeSet;
use std::sync::Arc;
use wasmi::{Caller, Engine, Extern, F32, F64, Func, Nullable, Ref, Store, V128, Val};

/// A request takes about as long as this many instructions.
pub(super) const REQUEST_FUEL: u64 = 200;
pub(super) const BYTES_PER_FUEL: u32 = 8;
pub(crate) const DEFAULT_FUEL: u64 = 1_000_000_000;
/// Little that makes a module smaller takes longer.
pub(crate) const SIZE_FUEL: u64 = 400_000_000;

/// The memory that a run first gets beyond what it is known to use.
pub(crate) const FIRST_HEADROOM: u64 = 128 << 10;

/// What passes between the copy and the machine.
#[derive(Default)]
pub(crate) struct Wire {
    pub request: Option<Request>,
    pub values: Vec<Value>,

    pub pinned: Arc<BTreeSet<u64>>,
    pub blocks: Arc<BTreeSet<u64>>,
}

impl Wire {
    pub fn resume(&mut self, provenance: &Provenance) {
        (self.pinned, self.blocks) = (provenance.pinned.clone(), provenance.blocks.clone());
    }
}

/// Each list is indexed by id.
pub(crate) struct Instance {
    pub store: Store<Wire>,
    pub memories: Vec<wasmi::Memory>,
    pub tables: Vec<wasmi::Table>,
    globals: Vec<wasmi::Global>,
    fuel_scale: u64,
}

pub(crate) fn engine(options: &Options) -> Engine {
    const STACK_BYTES_PER_CALL: usize = 4096;
    let costs = wasmi::CustomFuelCosts {
        bytes_copied_per_fuel: BYTES_PER_FUEL,
        fuel_per_bytes_translated: 0,
        fuel_per_bytes_validated: 0,
    };
    let mut config = wasmi::Config::default();
    config.compilation_mode(wasmi::CompilationMode::Lazy).consume_fuel(true).fuel_cost(costs);
    config.wasm_custom_page_sizes(true).wasm_wide_arithmetic(true).set_max_recursion_depth(options.depth_limit());
    config.set_max_stack_height(STACK_BYTES_PER_CALL * options.depth_limit().max(1000));
    Engine::new(&config)
}

fn refused(error: impl ToString) -> Cause {
    Cause::Unsupported(format!("what wasmi refuses ({})", error.to_string()))
}

impl Instance {
    /// A memory gets `headroom` bytes beyond those that it is known to use, since every moment compares them all.
    pub fn new(
        mut store: Store<Wire>,
        providers: Vec<Func>,
        binary: &[u8],
        lowering: &Lowering,
        options: &Options,
        headroom: u64,
    ) -> Result<Instance, Cause> {
        let module = wasmi::Module::new(store.engine(), binary).map_err(refused)?;
        let funcs = machine_funcs(&mut store).into_iter().chain(providers);
        let fuel_scale = Extras::fuel_scale(lowering.extras);
        let mut instance =
            Instance { store, memories: Vec::new(), tables: Vec::new(), globals: Vec::new(), fuel_scale };
        instance.add_tables(lowering)?;
        instance.add_memories(lowering, options, headroom)?;
        if let Some(provenance) = &lowering.knowledge.initial.provenance {
            instance.store.data_mut().resume(provenance);
        }
        let values = lowering.knowledge.initial.globals.iter().copied().chain(std::iter::repeat(Value::NULL));
        for (ty, value) in lowering.global_types().zip(values) {
            instance.globals.push(wasmi::Global::new(&mut instance.store, value.to_wasmi(ty), wasmi::Mutability::Var));
        }
        let mut imports: Vec<_> = funcs.map(Extern::Func).collect();
        imports.extend(instance.tables.iter().copied().map(Extern::Table));
        imports.extend(instance.memories.iter().copied().map(Extern::Memory));
        imports.extend(instance.globals.iter().copied().map(Extern::Global));
        wasmi::Instance::new(&mut instance.store, &module, &imports).map_err(refused)?;
        Ok(instance)
    }

    fn add_tables(&mut self, lowering: &Lowering) -> Result<(), Cause> {
        let sizes = lowering.knowledge.initial.tables.iter().map(|table| table.len());
        for (is_wide, size) in lowering.tables_are_wide().zip(sizes.chain([lowering.module.funcs.id_limit() + 1])) {
            let ty = match is_wide {
                true => wasmi::TableType::new64(wasmi::RefType::Func, size as u64, None),
                false => wasmi::TableType::new(wasmi::RefType::Func, size as u32, None),
            };
            self.tables.push(wasmi::Table::new(&mut self.store, ty, Ref::Func(Nullable::Null)).map_err(refused)?);
        }
        Ok(())
    }

    fn add_memories(&mut self, lowering: &Lowering, options: &Options, headroom: u64) -> Result<(), Cause> {
        let (module, initial, blank) = (lowering.module, &lowering.knowledge.initial, Pages::default());
        let mut contents = vec![(0, &blank); lowering.layout.entered.index() + 1];
        contents[lowering.layout.entered].0 = lowering.extras.map_or(0, |_| module.bodies.len() as u64);
        contents[lowering.layout.chain].0 = 4 * (options.depth_limit() as u64 + 2);
        let mut allowance = options.memory_limit();
        for (id, memory) in module.memories.iter() {
            let (image, declared) = (&initial.memories[id], memory.minimum_size());
            let filled = image.bytes.end().max(image.known.as_ref().map_or(0, Pages::end)) as u64;
            // A stack pointer gives away where the zero-filled data ends.
            let pointed_at = initial.globals.iter().map(|value| value.u64()).filter(|&at| at <= declared).max();
            let size = pointed_at.unwrap_or(0).max(filled).saturating_add(headroom).min(declared).min(allowance);
            if size < filled.min(declared) {
                return Err(Cause::Memory);
            }
            allowance -= size;
            contents[id] = (size, &image.bytes);
            lowering.companions(id).for_each(|companion| contents[companion].0 = size);
            if let Some(provenance) = &initial.provenance {
                contents[lowering.layout.tags].1 = &provenance.tags;
            }
            if let Some(known) = &image.known {
                contents[lowering.layout.known].1 = known;
            }
        }
        for (ty, (size, pages)) in lowering.memory_types().into_iter().zip(contents) {
            let page_size_log2 = ty.page_size_log2.unwrap_or(16);
            let mut builder = wasmi::MemoryType::builder();
            builder.memory64(ty.memory64).page_size_log2(page_size_log2 as u8).min(size.div_ceil(1 << page_size_log2));
            let memory = wasmi::Memory::new(&mut self.store, builder.build().map_err(refused)?).map_err(refused)?;
            pages.copy_to_blank(memory.data_mut(&mut self.store));
            self.memories.push(memory);
        }
        Ok(())
    }

    pub fn fuel(&self) -> u64 {
        self.store.get_fuel().expect("the engine meters fuel") / self.fuel_scale
    }

    pub fn set_fuel(&mut self, fuel: u64) {
        self.store.set_fuel(fuel.saturating_mul(self.fuel_scale)).expect("the engine meters fuel")
    }

    pub fn memory(&self, id: MemoryId) -> &[u8] {
        self.memories[id].data(&self.store)
    }

    pub fn pages(&self, id: MemoryId) -> u64 {
        self.memories[id].size(&self.store)
    }

    pub fn memory_mut(&mut self, id: MemoryId) -> &mut [u8] {
        self.memories[id].data_mut(&mut self.store)
    }

    pub fn global(&self, id: GlobalId) -> Value {
        self.globals[id].get(&self.store).into()
    }

    pub fn set_global(&mut self, id: GlobalId, value: Value) {
        let ty = match self.globals[id].ty(&self.store).content() {
            wasmi::ValType::I64 => ValType::I64,
            wasmi::ValType::F32 => ValType::F32,
            wasmi::ValType::F64 => ValType::F64,
            wasmi::ValType::V128 => ValType::V128,
            _ => ValType::I32,
        };
        self.globals[id].set(&mut self.store, value.to_wasmi(ty)).expect("the copy's globals are mutable")
    }

    pub fn set_register(&mut self, id: GlobalId, value: i32) {
        self.globals[id].set(&mut self.store, Val::I32(value)).expect("a register is a mutable i32")
    }

    /// Nothing for null, and for a function that start-up cannot call.
    pub fn func(&self, layout: Layout, reference: Value) -> Option<Func> {
        match self.tables[layout.all_funcs].get(&self.store, reference.u64())? {
            Ref::Func(Nullable::Val(func)) => Some(func),
            _ => None,
        }
    }
}

/// In the order of [`Layout::MACHINE_FUNCS`].
fn machine_funcs(store: &mut Store<Wire>) -> Vec<Func> {
    // The error pauses the call, so that the machine can answer with more in reach than a store may own.
    let request = |mut caller: Caller<Wire>, packed: u64| -> Result<(), wasmi::Error> {
        caller.data_mut().request = Some(Request::unpack(packed.into()));
        Err(wasmi::Error::i32_exit(0))
    };
    let mut funcs = vec![Func::wrap(&mut *store, request)];
    macro_rules! keep_and_take {
        ($($variant:ident($ty:ty)),*) => {$(
            let keep = |mut caller: Caller<Wire>, value: $ty| caller.data_mut().values.push(Val::$variant(value).into());
            let take = |mut caller: Caller<Wire>| {
                match caller.data_mut().values.pop().map(|value| value.to_wasmi(ValType::$variant)) {
                    Some(Val::$variant(value)) => value,
                    _ => unreachable!("the machine gives every answer"),
                }
            };
            funcs.extend([Func::wrap(&mut *store, keep), Func::wrap(&mut *store, take)]);
        )*};
    }
    keep_and_take!(I32(i32), I64(i64), F32(F32), F64(F64), V128(V128));
    funcs.push(Func::wrap(&mut *store, |mut caller: Caller<Wire>, address: u64, size: u64| {
        // Not every way to free a block is seen. An aligned one may be cut from this, and would pass for an old one.
        let blocks = Arc::make_mut(&mut caller.data_mut().blocks);
        blocks.extract_if(address..address.saturating_add(size), |_| true).for_each(drop);
        blocks.insert(address);
    }));
    funcs.push(Func::wrap(&mut *store, |mut caller: Caller<Wire>, address: u64| {
        Arc::make_mut(&mut caller.data_mut().blocks).remove(&address);
    }));
    funcs.push(Func::wrap(store, |mut caller: Caller<Wire>, tag: u64| {
        let pinned = &mut caller.data_mut().pinned;
        if !pinned.contains(&tag) {
            Arc::make_mut(pinned).insert(tag);
        }
    }));
    funcs
}
