//! What the copy has besides the module's own items, and how it talks to the machine.
//!
//! The copy hands values over one at a time with `keep`, makes a [`Request`], and gets the answers with `take`.

use crate::state::value::Value;
use ir::*;

/// The types that remain once references are numbers.
pub(crate) const TYPES: [ValType; 5] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];

/// What a write sets [`Layout::is_written`] to. A global may be read as long as that is not 0.
pub(crate) const WRITTEN: i32 = 2;

pub(crate) fn lowered(ty: ValType) -> ValType {
    if ty.is_reference_type() { ValType::I32 } else { ty }
}

/// What the innermost function asks of the machine.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    /// Run or check the op at this position.
    Op(u32),
    /// The op at this position cannot run.
    Stop(u32),
    /// The run is at the site with this index.
    Site(u32),
    /// Does the exception in flight have this tag? If so, what is its payload?
    Catch(u32),
    /// The function is an import, or is watched, and has just been entered.
    Enter,
}

impl Request {
    pub fn pack(self) -> i64 {
        let (kind, index) = match self {
            Request::Op(at) => (0, at),
            Request::Stop(at) => (1, at),
            Request::Site(index) => (2, index),
            Request::Catch(tag) => (3, tag),
            Request::Enter => (4, 0),
        };
        i64::from(index) << 3 | kind
    }

    pub fn unpack(packed: Value) -> Request {
        let index = (packed.0 >> 3) as u32;
        match packed.0 & 7 {
            0 => Request::Op(index),
            1 => Request::Stop(index),
            2 => Request::Site(index),
            3 => Request::Catch(index),
            _ => Request::Enter,
        }
    }
}

/// The added items take the ids after the module's.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    first_func: u32,
    /// Every function, at the number that stands for a reference to it.
    pub all_funcs: TableId,
    /// The ids of the functions on the stack, a word each from address 4.
    pub chain: MemoryId,
    /// [`Image::known`](crate::state::Image::known) of the one memory that has it.
    pub known: MemoryId,
    /// Marks the [bytes that the host can set](crate::prepare::host_bytes), until start-up writes them.
    pub hosts: MemoryId,
    /// These mark the bytes of the first memory that have been read and written, where footprints are taken.
    pub reads: MemoryId,
    pub writes: MemoryId,
    /// The [tags](crate::state::tags) of the linker's memory.
    pub tags: MemoryId,
    /// With link facts, a byte for each function, which is set once it has been entered.
    pub entered: MemoryId,
    /// The address of the last word of the chain.
    pub chain_top: GlobalId,
    /// The exception in flight, or null.
    pub thrown: GlobalId,
    /// Tells the next function that is entered to report its sites.
    pub trace_next: GlobalId,
}

impl Layout {
    /// `request`, then `keep` and `take` for each type, then `allocated`, `freed` and `pin`.
    pub const MACHINE_FUNCS: u32 = 4 + 2 * TYPES.len() as u32;
    pub const REGISTERS: usize = 3;

    pub fn new(module: &Module) -> Layout {
        let (memories, globals) = (module.memories.id_limit(), module.globals.id_limit());
        Layout {
            first_func: module.funcs.id_limit() as u32,
            all_funcs: TableId::new(module.tables.id_limit()),
            chain: MemoryId::new(memories),
            known: MemoryId::new(memories + 1),
            hosts: MemoryId::new(memories + 2),
            reads: MemoryId::new(memories + 3),
            writes: MemoryId::new(memories + 4),
            tags: MemoryId::new(memories + 5),
            entered: MemoryId::new(memories + 6),
            chain_top: GlobalId::new(globals),
            thrown: GlobalId::new(globals + 1),
            trace_next: GlobalId::new(globals + 2),
        }
    }

    /// The function that the copy imports at this index.
    pub fn import(&self, index: u32) -> FuncId {
        FuncId(self.first_func + index)
    }

    pub fn request(&self) -> FuncId {
        self.import(0)
    }

    pub fn keep(&self, ty: ValType) -> FuncId {
        self.import(1 + 2 * TYPES.iter().position(|&known| known == lowered(ty)).unwrap_or(0) as u32)
    }

    pub fn take(&self, ty: ValType) -> FuncId {
        FuncId(self.keep(ty).0 + 1)
    }

    /// Takes the address of a block, and its size.
    pub fn allocated(&self) -> FuncId {
        self.import(Layout::MACHINE_FUNCS - 3)
    }

    /// Takes the address of a block.
    pub fn freed(&self) -> FuncId {
        self.import(Layout::MACHINE_FUNCS - 2)
    }

    pub fn pin(&self) -> FuncId {
        self.import(Layout::MACHINE_FUNCS - 1)
    }

    /// The function that answers the import at this position in [`Imports::provided`](crate::prepare::imports::Imports).
    pub fn provider(&self, position: usize) -> FuncId {
        self.import(Layout::MACHINE_FUNCS + position as u32)
    }

    /// Whether the entry has written the global at this position in
    /// [`Knowledge::host_settable`](crate::prepare::knowledge::Knowledge::host_settable).
    pub fn is_written(&self, position: usize) -> GlobalId {
        GlobalId::new(self.chain_top.index() + Layout::REGISTERS + position)
    }
}
