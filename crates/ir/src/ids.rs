//! Typed indices. Each one indexes a `Vec` or a slice directly.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// A dense index that counts from zero.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
        ids!(@index $name, Vec<T>);
        ids!(@index $name, [T]);
    )*};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;
            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[Id::index(id)]
            }
        }
        impl<T> IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[Id::index(id)]
            }
        }
    };
}

ids! {
    TypeId,
    FuncId,
    TableId,
    MemoryId,
    GlobalId,
    TagId,
    ElemId,
    DataId,
    /// An instruction in [`Module::opaques`](crate::Module::opaques).
    OpaqueId,
    /// A parameter or local of one body.
    Local,
    /// A block, loop, `if` or `try` of one body. Unlike a depth, it stays right when code moves.
    Label,
    /// The targets of one `br_table`, in [`Body::jump_tables`](crate::Body::jump_tables).
    JumpTableId,
    /// The catch clauses of one `try_table`, in [`Body::handlers`](crate::Body::handlers).
    HandlersId,
}

impl Label {
    /// The function's own scope, which has no opener and no `End` in the code.
    pub const FUNCTION: Label = Label(0);
}

/// A symbol of the linker's. An `Option` of it takes no extra room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(NonZeroU32);

impl Id for SymbolId {
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}
ids!(@index SymbolId, Vec<T>);
ids!(@index SymbolId, [T]);

/// Anything that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Type(TypeId),
    Func(FuncId),
    Table(TableId),
    Memory(MemoryId),
    Global(GlobalId),
    Tag(TagId),
    Elem(ElemId),
    Data(DataId),
}

impl Item {
    pub(crate) const KINDS: [&str; 8] = ["type", "func", "table", "memory", "global", "tag", "elem", "data"];

    /// The position in `KINDS`, and the id.
    #[inline]
    pub(crate) fn kind_and_id(self) -> (usize, usize) {
        match self {
            Item::Type(id) => (0, id.index()),
            Item::Func(id) => (1, id.index()),
            Item::Table(id) => (2, id.index()),
            Item::Memory(id) => (3, id.index()),
            Item::Global(id) => (4, id.index()),
            Item::Tag(id) => (5, id.index()),
            Item::Elem(id) => (6, id.index()),
            Item::Data(id) => (7, id.index()),
        }
    }
}

/// A value for every item of a module, which is the default until it is set.
#[derive(Clone, Debug, Default)]
pub struct ItemMap<T> {
    by_kind: [Vec<T>; Item::KINDS.len()],
    default: T,
}

impl<T> Index<Item> for ItemMap<T> {
    type Output = T;
    #[inline]
    fn index(&self, item: Item) -> &T {
        let (kind, id) = item.kind_and_id();
        self.by_kind[kind].get(id).unwrap_or(&self.default)
    }
}

impl<T: Default> IndexMut<Item> for ItemMap<T> {
    #[inline]
    fn index_mut(&mut self, item: Item) -> &mut T {
        let (kind, id) = item.kind_and_id();
        let values = &mut self.by_kind[kind];
        if id >= values.len() {
            values.resize_with(id + 1, T::default);
        }
        &mut values[id]
    }
}
