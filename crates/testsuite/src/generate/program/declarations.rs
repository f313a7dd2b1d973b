//! Everything in a program but its code.

use super::model::*;
use super::{expressions, statements};
use crate::Engine;
use crate::chance::Chance;
use crate::{CALLBACK, ENTRIES};
use fastrand::Rng;
use ir::*;

const STACK_TOP: i64 = 4096;

impl Program {
    pub(super) fn declare(module: &mut Module, rng: &mut Rng, engine: Engine) -> Program {
        let is_modern = engine == Engine::Node || !rng.one_in(4);
        let address_ty = if is_modern && rng.one_in(10) { Ty::I64 } else { Ty::I32 };
        let exceptions = match engine {
            Engine::Wasmi => Exceptions::None,
            Engine::Node => rng.pick(&[Exceptions::Legacy, Exceptions::Tables]),
        };
        let mut program = Program {
            engine,
            exceptions,
            is_modern,
            routines: Vec::new(),
            imports: 0,
            has_panic: rng.one_in(4),
            slots: Vec::new(),
            first_indirect_caller: 0,
            variables: Vec::new(),
            stack_pointer: add_global(module, address_ty, true, Source::Own(ConstExpr::Const(address_ty, STACK_TOP))),
            ration: add_global(module, Ty::I32, true, Source::Own(ConstExpr::Const(Ty::I32, 6))),
            address_ty,
            tags: Vec::new(),
            phrases: [rng.u64(..), rng.u64(..), rng.u64(..)],
            types: Weighted::skewed(
                rng,
                &[(1, Ty::I32), (4, Ty::I32), (4, Ty::I32), (3, Ty::I64), (1, Ty::F32), (1, Ty::F64)],
            ),
            statements: Weighted::skewed(rng, statements::STATEMENTS),
            expressions: Weighted::skewed(rng, expressions::EXPRESSIONS),
            favourite_odds: rng.pick(&[4, 1000, 1000, 1000]),
            trap_odds: rng.pick(&[3, 10, 40, 200, 1000]),
        };
        program.declare_routines(module, rng);
        program.declare_variables(module, rng);
        program.declare_memory(module, rng);
        program.declare_table(module, rng);
        program.declare_tags(module, rng);
        program
    }

    pub(super) fn some_types(&self, rng: &mut Rng, most: usize) -> Vec<Ty> {
        (0..rng.usize(..=most)).map(|_| self.types.pick(rng)).collect()
    }

    fn add_routine(
        &mut self,
        module: &mut Module,
        rng: &mut Rng,
        shape: &(Vec<Ty>, Vec<Ty>),
        from: Option<&str>,
    ) -> FuncId {
        let (params, results) = shape.clone();
        let ty = module.intern_type(signature(&params, &results));
        let id = module.add_func(Func::new(ty, from.map(import)), Body::default());
        let params = params.into_iter().map(|ty| (ty, rng.one_in(3).then(|| rng.u64(..)))).collect();
        self.routines.push(Routine {
            id,
            ty,
            params,
            results,
            first_of_family: self.routines.len(),
            seed: rng.u64(..),
        });
        id
    }

    fn declare_routines(&mut self, module: &mut Module, rng: &mut Rng) {
        let most_results = if self.is_modern && rng.one_in(3) { 3 } else { 1 };
        let shapes: Vec<_> = (0..3).map(|_| (self.some_types(rng, 3), self.some_types(rng, most_results))).collect();
        let void = (Vec::new(), Vec::new());
        let any_shape = |rng: &mut Rng| &shapes[rng.usize(..shapes.len())];

        self.add_routine(module, rng, &(vec![Ty::I32], Vec::new()), Some("log"));
        for name in ["ask", CALLBACK] {
            if rng.one_in(3) {
                let shape = any_shape(rng);
                self.add_routine(module, rng, shape, Some(name));
            }
        }
        self.imports = self.routines.len();

        // Outlining and shared constants pay only in a larger program.
        for _ in 0..if rng.one_in(30) { 25 } else { rng.usize(1..=6) } {
            let shape = any_shape(rng);
            self.add_routine(module, rng, shape, None);
            let original = self.routines[self.routines.len() - 1].clone();
            for _ in 0..rng.pick(&[0, 0, 0, 0, 0, 1, 2]) {
                let id = module.add_func(Func::new(original.ty, None), Body::default());
                self.routines.push(Routine { id, ..original.clone() });
            }
        }
        for (index, routine) in self.routines.iter().enumerate().rev().take(self.routines.len() - self.imports) {
            if module.exports.is_empty() || rng.u8(..5) < 2 {
                let name = if module.exports.len() == 1 { CALLBACK.into() } else { format!("f{index}") };
                module.exports.push(Export { name, item: Item::Func(routine.id) });
            }
        }
        if rng.one_in(6) {
            module.start = Some(self.add_routine(module, rng, &void, None));
        }
        if rng.bool() {
            let item = Item::Func(self.add_routine(module, rng, &void, None));
            module.exports.push(Export { name: rng.pick(&ENTRIES).into(), item });
        }
    }

    fn declare_variables(&mut self, module: &mut Module, rng: &mut Rng) {
        for index in 0..rng.usize(1..6) {
            let ty = self.types.pick(rng);
            let (is_read, is_written) = rng.pick(&[(true, true), (true, true), (true, false), (false, true)]);
            let name = format!("g{index}");
            let source = match rng.one_in(12) {
                true => Source::Imported(import(&name)),
                false => Source::Own(ConstExpr::Const(ty, constant_bits(rng, ty))),
            };
            let id = add_global(module, ty, is_written || rng.bool(), source);
            if rng.one_in(4) {
                module.exports.push(Export { name, item: Item::Global(id) });
            }
            self.variables.push(Variable { id, ty, is_read, is_written });
        }
    }

    fn declare_memory(&self, module: &mut Module, rng: &mut Rng) {
        let (memory64, shared) = (self.address_ty == Ty::I64, self.engine == Engine::Node && rng.one_in(6));
        for name in &["memory", "other"][..if self.is_modern && rng.one_in(10) { 2 } else { 1 }] {
            let maximum = Some(2).filter(|_| shared || !rng.one_in(3));
            let ty = MemoryType { memory64, shared, initial: 1, maximum, page_size_log2: None };
            let id = module.memories.push(Memory { ty, import: rng.one_in(8).then(|| import(name)) });
            if !rng.one_in(12) {
                module.exports.push(Export { name: name.to_string(), item: Item::Memory(id) });
            }
        }
        if self.is_modern {
            module.datas.push(Data { active: None, bytes: (1..=PASSIVE_DATA_BYTES as u8).collect() });
        }
        for _ in 0..rng.usize(..4) {
            let mut bytes = Vec::new();
            for _ in 0..rng.usize(..5) {
                let is_blank = rng.bool();
                bytes.extend((0..rng.usize(..30)).map(|_| if is_blank { 0 } else { rng.u8(..) }));
            }
            let offset = ConstExpr::Const(self.address_ty, rng.i64(0..200));
            module.datas.push(Data { active: Some((rng.pick(module.memories.ids()), offset)), bytes });
        }
    }

    fn declare_table(&mut self, module: &mut Module, rng: &mut Rng) {
        self.first_indirect_caller = rng.usize(1..=self.routines.len());
        self.slots = (0..rng.usize(1..6)).map(|_| rng.usize(..self.first_indirect_caller)).collect();
        // As linkers do, it leaves slot 0 null.
        let initial = self.slots.len() as u64 + 1;
        let ty = TableType { element_type: RefType::FUNCREF, table64: false, initial, maximum: Some(8), shared: false };
        let source = if rng.one_in(12) { Source::Imported(import("table")) } else { Source::Own(None) };
        module.tables.push(Table { ty, source });
        let items = self.slots.iter().map(|&routine| ConstExpr::Func(self.routines[routine].id)).collect();
        module.elems.push(Elem { active: Some((TABLE, ConstExpr::Const(Ty::I32, 1))), ty: RefType::FUNC, items });
        if rng.one_in(5) {
            module.exports.push(Export { name: "table".into(), item: Item::Table(TABLE) });
        }
    }

    fn declare_tags(&mut self, module: &mut Module, rng: &mut Rng) {
        for index in 0..if self.exceptions == Exceptions::None { 0 } else { 2 } {
            let payload = self.some_types(rng, 2);
            let ty = module.intern_type(signature(&payload, &[]));
            let id = module.tags.push(Tag { ty, import: None });
            if rng.bool() {
                module.exports.push(Export { name: format!("tag{index}"), item: Item::Tag(id) });
            }
            self.tags.push((id, payload));
        }
    }
}

fn import(name: &str) -> Import {
    Import { module: "host".into(), name: name.into(), position: 0 }
}

fn add_global(module: &mut Module, ty: Ty, mutable: bool, source: Source<ConstExpr>) -> GlobalId {
    module.globals.push(Global { ty: GlobalType { content_type: ty.into(), mutable, shared: false }, source })
}
