//! Reaches the indices inside what wasmparser has read, whatever its kind, by re-encoding it.

use crate::ids::{DataId, ElemId, FuncId, GlobalId, Item, MemoryId, TableId, TagId, TypeId};
use std::convert::Infallible;
use wasm_encoder::reencode::{Error, Reencode};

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
