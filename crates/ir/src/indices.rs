//! Reaches the indices inside what wasmparser has read, whatever its kind, by re-encoding it.

use crate::*;
use std::convert::Infallible;
use wasm_encoder::reencode::{Error, Reencode};
use wasmparser::BinaryReader;

/// A re-encoder that asks its function for the index of each item that it meets.
pub(crate) struct MapIndices<F>(pub F);

macro_rules! mapped {
    ($($method:ident: $kind:ident($id:ident),)*) => {$(
        fn $method(&mut self, id: u32) -> Result<u32, Error> {
            Ok((self.0)(Item::$kind($id(id))))
        }
    )*};
}

impl<F: FnMut(Item) -> u32> Reencode for MapIndices<F> {
    type Error = Infallible;
    mapped! {
        type_index: Type(TypeId),
        function_index: Func(FuncId),
        table_index: Table(TableId),
        memory_index: Memory(MemoryId),
        global_index: Global(GlobalId),
        tag_index: Tag(TagId),
        element_index: Elem(ElemId),
        data_index: Data(DataId),
    }
}

/// Unwraps the result of re-encoding something that was validated when it was read.
pub(crate) fn valid<T>(reencoded: Result<T, Error>) -> T {
    reencoded.expect("the module was validated")
}

/// A re-encoder that shows `visit` each item that it meets, and keeps its id as its index.
pub(crate) fn visiting(mut visit: impl FnMut(Item)) -> MapIndices<impl FnMut(Item) -> u32> {
    MapIndices(move |item: Item| {
        visit(item);
        item.kind_and_id().1 as u32
    })
}

impl<F: FnMut(Item) -> u32> MapIndices<F> {
    pub(crate) fn expr(&mut self, expr: &ConstExpr) -> wasm_encoder::ConstExpr {
        use wasm_encoder::{ConstExpr as Encoded, Ieee32, Ieee64};
        match *expr {
            ConstExpr::Const(Ty::I32, bits) => Encoded::i32_const(bits as i32),
            ConstExpr::Const(Ty::I64, bits) => Encoded::i64_const(bits),
            ConstExpr::Const(Ty::F32, bits) => Encoded::f32_const(Ieee32::new(bits as u32)),
            ConstExpr::Const(Ty::F64, bits) => Encoded::f64_const(Ieee64::new(bits as u64)),
            ConstExpr::V128(bits) => Encoded::v128_const(bits),
            ConstExpr::Global(global) => Encoded::global_get(self.0(Item::Global(global))),
            ConstExpr::Func(func) => Encoded::ref_func(self.0(Item::Func(func))),
            ConstExpr::Null(ty) => Encoded::ref_null(valid(self.heap_type(ty))),
            ConstExpr::Compound(ref bytes) => {
                valid(self.const_expr(wasmparser::ConstExpr::new(BinaryReader::new(bytes, 0))))
            }
        }
    }
}
