//! Puts the rewritten functions together as a binary module.

use super::layout::{Layout, TYPES, lowered};
use super::lowering::{Lowering, lowered_signature};
use crate::state::value::Value;
use ir::*;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{self as enc, EntityType};

fn encoded(ty: ValType) -> enc::ValType {
    RoundtripReencoder.val_type(lowered(ty)).expect("a number's type has no index")
}

impl Lowering<'_> {
    /// The types of the copy's memories. They have no maximum, since the machine does their growing.
    pub fn memory_types(&self) -> Vec<MemoryType> {
        let plain = MemoryType { memory64: false, shared: false, initial: 0, maximum: None, page_size_log2: None };
        let like = |memory: &Memory| MemoryType {
            memory64: memory.ty.memory64,
            page_size_log2: memory.ty.page_size_log2,
            ..plain
        };
        let mut types = vec![plain; self.layout.entered.index() + 1];
        for (id, memory) in self.module.memories.iter() {
            self.companions(id).chain([id]).for_each(|copy| types[copy] = like(memory));
        }
        types
    }

    /// For each of the copy's tables, whether its indices have 64 bits. They all hold functions.
    pub fn tables_are_wide(&self) -> impl Iterator<Item = bool> {
        let is_wide = |index| self.module.tables.get(TableId::new(index)).is_some_and(|table| table.ty.table64);
        (0..=self.layout.all_funcs.index()).map(is_wide)
    }

    pub fn global_types(&self) -> impl Iterator<Item = ValType> {
        let ty = |index| self.module.globals.get(GlobalId::new(index)).map_or(ValType::I32, |g| g.ty.content_type);
        let extras = std::iter::repeat_n(ValType::I64, self.extras.map_or(0, |extras| extras.global_count()));
        (0..self.layout.is_written(self.knowledge.host_settable.len()).index()).map(ty).chain(extras)
    }

    /// Only functions change their numbers.
    pub(super) fn number_items(&self) -> ItemMap<u32> {
        let mut indices = ItemMap::default();
        let mut number = |items: &mut dyn Iterator<Item = Item>| items.zip(0..).for_each(|(item, n)| indices[item] = n);
        let imported =
            (0..Layout::MACHINE_FUNCS + self.imports.provided().count() as u32).map(|n| self.layout.import(n));
        number(&mut imported.chain(self.funcs.iter().copied()).map(Item::Func));
        number(&mut (0..self.module.types.id_limit()).map(TypeId::new).map(Item::Type));
        number(&mut (0..=self.layout.all_funcs.0).map(TableId).map(Item::Table));
        number(&mut (0..=self.layout.entered.0).map(MemoryId).map(Item::Memory));
        number(&mut (0..self.global_types().count()).map(GlobalId::new).map(Item::Global));
        indices
    }

    pub(super) fn assemble(&self, bodies: &[Vec<u8>]) -> Vec<u8> {
        let (mut types, mut imports) = (enc::TypeSection::new(), enc::ImportSection::new());
        for ty in (0..self.module.types.id_limit()).map(|index| lowered_signature(self.module, TypeId::new(index))) {
            types.ty().function(ty.params().iter().copied().map(encoded), ty.results().iter().copied().map(encoded));
        }
        let keep_and_take = TYPES.into_iter().flat_map(|ty| [(vec![ty], None), (Vec::new(), Some(ty))]);
        let [request, allocated, freed, pin] = [1, 2, 1, 1].map(|params| (vec![ValType::I64; params], None));
        for (params, result) in [request].into_iter().chain(keep_and_take).chain([allocated, freed, pin]) {
            imports.import("", "", EntityType::Function(types.len()));
            types.ty().function(params.into_iter().map(encoded), result.map(encoded));
        }
        for func in self.imports.provided() {
            imports.import("", "", EntityType::Function(self.module.funcs[func].ty.0));
        }
        self.import_state(&mut imports);

        let (mut funcs, mut code) = (enc::FunctionSection::new(), enc::CodeSection::new());
        for (&func, body) in self.funcs.iter().zip(bodies) {
            funcs.function(self.module.funcs[func].ty.0);
            code.raw(body);
        }
        let mut elems = enc::ElementSection::new();
        for run in self.funcs.chunk_by(|a, b| a.0 + 1 == b.0) {
            let offset = enc::ConstExpr::i32_const(Value::of_func(run[0]).0 as i32);
            let indices = run.iter().map(|&func| self.indices[Item::Func(func)]).collect();
            elems.active(Some(self.layout.all_funcs.0), &offset, enc::Elements::Functions(indices));
        }
        // WASI finds the memory by its name.
        let mut exports = enc::ExportSection::new();
        if let Some(Item::Memory(memory)) = self.module.export("memory") {
            exports.export("memory", enc::ExportKind::Memory, memory.0);
        }
        let mut out = enc::Module::new();
        out.section(&types).section(&imports).section(&funcs).section(&exports).section(&elems).section(&code);
        out.finish()
    }

    fn import_state(&self, imports: &mut enc::ImportSection) {
        for table64 in self.tables_are_wide() {
            let element_type = enc::RefType::FUNCREF;
            imports.import("", "", enc::TableType { element_type, table64, minimum: 0, maximum: None, shared: false });
        }
        for ty in self.memory_types() {
            imports.import("", "", RoundtripReencoder.memory_type(ty).expect("a memory's type has no index"));
        }
        for ty in self.global_types() {
            imports.import("", "", enc::GlobalType { val_type: encoded(ty), mutable: true, shared: false });
        }
    }
}
