//! Which items each op and each item refers to.

use crate::body::Body;
use crate::const_expr::ConstExpr;
use crate::ids::{FuncId, Item, TypeId};
use crate::indices::{valid, visiting};
use crate::kinds::Kinds;
use crate::module::Module;
use crate::op::Op;
use wasm_encoder::reencode::Reencode;
use wasmparser::{BlockType, ValType};

impl ConstExpr {
    pub fn for_each_use(&self, visit: &mut impl FnMut(Item)) {
        match *self {
            ConstExpr::Const(..) | ConstExpr::V128(_) => {}
            ConstExpr::Func(func) => visit(Item::Func(func)),
            _ => drop(visiting(visit).expr(self)),
        }
    }
}

#[inline]
fn type_uses(ty: ValType, visit: &mut impl FnMut(Item)) {
    if ty.is_reference_type() {
        valid(visiting(visit).val_type(ty));
    }
}

impl Module {
    #[inline]
    pub fn for_each_op_use(&self, body: &Body, op: Op, visit: &mut impl FnMut(Item)) {
        use Op::*;
        match op {
            Call(func) | ReturnCall(func) | RefFunc(func) => visit(Item::Func(func)),
            CallIndirect(ty, table) | ReturnCallIndirect(ty, table) => {
                visit(Item::Type(ty));
                visit(Item::Table(table));
            }
            CallRef(ty) | ReturnCallRef(ty) => visit(Item::Type(ty)),
            GlobalGet(global) | GlobalSet(global) => visit(Item::Global(global)),
            Load(_, at) | Store(_, at) => visit(Item::Memory(at.memory())),
            MemorySize(memory) | MemoryGrow(memory) | MemoryFill(memory) => visit(Item::Memory(memory)),
            MemoryCopy(to, from) => [to, from].map(Item::Memory).into_iter().for_each(visit),
            MemoryInit(data, memory) => [Item::Data(data), Item::Memory(memory)].into_iter().for_each(visit),
            DataDrop(data) => visit(Item::Data(data)),
            Throw(tag) | Catch(_, Some(tag)) => visit(Item::Tag(tag)),
            TryTable(_, handlers) => {
                body.handlers[handlers].iter().filter_map(|h| h.tag).map(Item::Tag).for_each(visit)
            }
            End(label) | Delegate(label, _) => match body.scopes[label].ty {
                BlockType::Empty => {}
                BlockType::Type(ty) => type_uses(ty, visit),
                BlockType::FuncType(ty) => visit(Item::Type(TypeId(ty))),
            },
            Select(Some(ty)) => type_uses(ty, visit),
            RefNull(ty) => ConstExpr::Null(ty).for_each_use(visit),
            BrOnCast(_, from, to) | BrOnCastFail(_, from, to) => {
                [from, to].into_iter().for_each(|ty| type_uses(ty.into(), visit))
            }
            Opaque(id) => self.opaques[id].uses.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// Visits the types of a function and of its locals.
    pub fn for_each_declared_use(&self, func: FuncId, visit: &mut impl FnMut(Item)) {
        visit(Item::Type(self.funcs[func].ty));
        self.bodies[func].locals.iter().for_each(|&ty| type_uses(ty, visit));
    }

    /// Visits what `item` needs in order to be written, once for each mention.
    pub fn for_each_use(&self, item: Item, visit: &mut impl FnMut(Item)) {
        match item {
            Item::Type(id) => {
                let ty = &self.types[id];
                // The next member, in a ring, ties the whole group together in linear time.
                if ty.group.len() > 1 {
                    visit(Item::Type(TypeId(if id.0 + 1 == ty.group.end { ty.group.start } else { id.0 + 1 })));
                }
                valid(visiting(visit).sub_type(ty.def.clone()));
            }
            Item::Func(id) => {
                self.for_each_declared_use(id, visit);
                let body = &self.bodies[id];
                Kinds::NAMING.find(&body.code).for_each(|(_, op)| self.for_each_op_use(body, op, visit));
            }
            Item::Table(id) => {
                type_uses(self.tables[id].ty.element_type.into(), visit);
                self.tables[id].source.own().into_iter().flatten().for_each(|init| init.for_each_use(visit));
            }
            Item::Memory(_) => {}
            Item::Global(id) => {
                type_uses(self.globals[id].ty.content_type, visit);
                self.globals[id].source.own().into_iter().for_each(|init| init.for_each_use(visit));
            }
            Item::Tag(id) => visit(Item::Type(self.tags[id].ty)),
            Item::Elem(id) => {
                let elem = &self.elems[id];
                type_uses(elem.ty.into(), visit);
                if let Some((table, offset)) = &elem.active {
                    visit(Item::Table(*table));
                    offset.for_each_use(visit);
                }
                elem.items.iter().for_each(|item| item.for_each_use(visit));
            }
            Item::Data(id) => {
                if let Some((memory, offset)) = &self.datas[id].active {
                    visit(Item::Memory(*memory));
                    offset.for_each_use(visit);
                }
            }
        }
    }
}
