//! Checks each relocation against the bytes that it names, and ties it to its op or its word of data.

use super::facts::*;
use super::symbols::{Entry, SymbolTable};
use crate::const_expr::ConstExpr;
use crate::ids::{FuncId, Item, OpaqueId, SymbolId};
use crate::module::{Global, Module};
use crate::numeric::Ty;
use crate::op::Op;
use crate::opaque::Opaque;
use std::ops::Range;
use wasmparser::{BinaryReader, RelocationEntry, RelocationType as Kind};

const MISMATCH: Unusable = Unusable::Stale("a relocation does not match the module");

pub(super) struct Relocation {
    entry: RelocationEntry,
    /// Where the field is in the file.
    pub position: usize,
    /// What the linker wrote there.
    value: u64,
}

impl Relocation {
    pub fn new(entry: RelocationEntry, file: &[u8], section: &Range<usize>) -> Result<Relocation, Unusable> {
        let field = file[section.clone()].get(entry.relocation_range()?).ok_or(MISMATCH)?;
        let bits = |per_byte: u32| {
            field.iter().rev().fold(0u64, |value, &byte| value << per_byte | u64::from(byte) & ((1 << per_byte) - 1))
        };
        let value = match field.len() {
            4 | 8 => bits(8),
            len if leb_len(field) != len => return Err(MISMATCH),
            5 => bits(7) & u64::from(u32::MAX),
            _ => bits(7),
        };
        Ok(Relocation { entry, position: section.start + entry.offset as usize, value })
    }

    pub fn names_end_of_data(&self, table: &SymbolTable) -> bool {
        matches!(self.symbol_index().and_then(|index| table.peek(index)), Some(Entry::DataBound))
    }

    /// Without shared memory, some versions of wasm-ld count a thread-local's base twice, so that it lands elsewhere.
    pub fn misses_its_thread_local(&self, table: &SymbolTable) -> bool {
        match (self.entry.ty, table.peek(self.entry.index), table.fixed_tls_base) {
            (Kind::MemoryAddrTlsSleb | Kind::MemoryAddrTlsSleb64, Some(Entry::Data(_, Some(address))), Some(base)) => {
                !self.has_value(address.wrapping_add_signed(self.entry.addend).wrapping_sub(base))
            }
            _ => false,
        }
    }

    /// The position in the symbol table of what it names.
    fn symbol_index(&self) -> Option<u32> {
        (self.entry.ty != Kind::TypeIndexLeb).then_some(self.entry.index)
    }

    fn has_value(&self, expected: u64) -> bool {
        let is_narrow = self.entry.ty.extent() < 8;
        self.value == if is_narrow { u64::from(expected as u32) } else { expected }
    }

    /// The symbol of the address or slot in the field, if it holds one.
    fn symbol(&self, table: &mut SymbolTable) -> Result<Option<SymbolId>, Unusable> {
        let Some(index) = self.symbol_index() else { return Ok(None) };
        match (self.entry.ty, table.entry(index)?) {
            (Kind::FunctionIndexLeb, Entry::Func(func, _)) if self.has_value(func.into()) => Ok(None),
            (Kind::GlobalIndexLeb | Kind::GlobalIndexI32 | Kind::EventIndexLeb | Kind::TableNumberLeb, _) => Ok(None),
            (
                Kind::TableIndexSleb | Kind::TableIndexSleb64 | Kind::TableIndexI32 | Kind::TableIndexI64,
                Entry::Func(func, name),
            ) => table.slot(self.value, func, name),
            (Kind::TableIndexRelSleb | Kind::TableIndexRelSleb64, Entry::Func(func, name)) => {
                table.slot(self.value.wrapping_add(table.first_slot), func, name)
            }
            // The field is a distance from the thread's base. What it leads to is no object's alone, so is always kept.
            (Kind::MemoryAddrTlsSleb | Kind::MemoryAddrTlsSleb64, Entry::Data(symbol, _)) => {
                symbol.into_iter().for_each(|symbol| table.link.pin(symbol, Pin::Retained));
                Ok(symbol)
            }
            (Kind::MemoryAddrLocrelI32, Entry::Data(symbol, _)) => {
                symbol.into_iter().for_each(|symbol| table.link.pin(symbol, Pin::Retained));
                Ok(None)
            }
            (_, Entry::Data(symbol, address))
                if address.is_none_or(|address| self.has_value(address.wrapping_add_signed(self.entry.addend))) =>
            {
                Ok(symbol)
            }
            _ => Err(MISMATCH),
        }
    }
}

fn leb_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte >= 0x80).count() + 1
}

/// An op with its symbol. Nothing is changed until every relocation has been checked.
pub(super) enum Symbolic {
    Op(Op),
    Opaque(OpaqueId, SymbolId),
}

impl Symbolic {
    pub fn into_op(self, module: &mut Module) -> Op {
        match self {
            Symbolic::Op(op) => op,
            Symbolic::Opaque(id, symbol) => {
                Op::Opaque(module.intern_opaque(Opaque { symbol: Some(symbol), ..module.opaques[id].clone() }))
            }
        }
    }
}

pub(super) fn code(
    module: &Module,
    table: &mut SymbolTable,
    file: &[u8],
    relocations: &[Relocation],
) -> Result<Vec<(FuncId, usize, Symbolic)>, Unusable> {
    let (mut changes, mut relocations) = (Vec::new(), relocations.iter().peekable());
    for func in module.defined_funcs() {
        let code = &module.bodies[func].code;
        for (at, &op) in code.iter().enumerate() {
            let Some(field) = code.origin(at).and_then(|origin| field_of(module, op, file, origin as usize)) else {
                continue;
            };
            // These belong to other immediates, or to unreachable code.
            while let Some(passed) = relocations.next_if(|relocation| relocation.position < field) {
                passed.symbol(table)?;
            }
            match relocations.next_if(|relocation| relocation.position == field) {
                Some(relocation) => changes.extend(symbolic(module, table, op, relocation)?.map(|new| (func, at, new))),
                None if is_padded(&file[field..], op) => {
                    return Err(Unusable::Partial("a field that awaits a relocation has none"));
                }
                None => {}
            }
        }
    }
    relocations.try_for_each(|passed| passed.symbol(table).map(drop))?;
    Ok(changes)
}

/// The position in the file of the immediate in which `op` may hold an address, or reach one.
#[inline]
fn field_of(module: &Module, op: Op, file: &[u8], origin: usize) -> Option<usize> {
    const NAMES_MEMORY: u32 = 1 << 6;
    let offset_after = |alignment: usize| {
        let mut reader = BinaryReader::new(&file[alignment..], alignment as u64);
        if reader.read_var_u32().ok()? & NAMES_MEMORY != 0 {
            reader.read_var_u32().ok()?;
        }
        Some(reader.original_position() as usize)
    };
    match op {
        Op::Const(Ty::I32 | Ty::I64, _) | Op::GlobalGet(_) | Op::Call(_) => Some(origin + 1),
        Op::Load(..) | Op::Store(..) => offset_after(origin + 1),
        Op::Opaque(id) if matches!(*module.opaques[id].uses, [Item::Memory(_)]) => {
            let is_prefixed = file[origin] >= 0xfc;
            offset_after(origin + 1 + if is_prefixed { leb_len(&file[origin + 1..]) } else { 0 })
        }
        _ => None,
    }
}

/// Whether the number is longer than it needs to be, as only those that a linker patches are.
fn is_padded(field: &[u8], op: Op) -> bool {
    let len = leb_len(field);
    let is_signed = matches!(op, Op::Const(..));
    len >= 5 && field[len - 1] == 0 && !(is_signed && field[len - 2] & 0x40 != 0)
}

fn symbolic(module: &Module, table: &mut SymbolTable, op: Op, at: &Relocation) -> Result<Option<Symbolic>, Unusable> {
    if let Op::GlobalGet(global) = op {
        return through_got(&module.globals[global], table, at);
    }
    let Some(symbol) = at.symbol(table)? else { return Ok(None) };
    Ok(Some(match op {
        Op::Const(ty, bits) => Symbolic::Op(Op::Address(ty, bits, symbol)),
        Op::Load(access, at) => Symbolic::Op(Op::Load(access, at.with_symbol(Some(symbol)))),
        Op::Store(access, at) => Symbolic::Op(Op::Store(access, at.with_symbol(Some(symbol)))),
        Op::Opaque(id) => Symbolic::Opaque(id, symbol),
        _ => return Err(MISMATCH),
    }))
}

/// Position-independent code reads addresses and slots from globals, which a static link fills in.
fn through_got(global: &Global, table: &mut SymbolTable, at: &Relocation) -> Result<Option<Symbolic>, Unusable> {
    let entry = table.entry(at.entry.index)?;
    let (symbol, ty, bits) = match (entry, global.source.own()) {
        (Entry::Other, _) => return Ok(None),
        (Entry::Data(symbol, _), Some(&ConstExpr::Const(ty, bits))) => (symbol, ty, bits),
        (Entry::Func(func, name), Some(&ConstExpr::Const(ty, bits))) => {
            (table.slot(ty.unsigned(bits), func, name)?, ty, bits)
        }
        _ => return Err(Unusable::Relocatable),
    };
    if global.ty.mutable {
        symbol.into_iter().for_each(|symbol| table.link.pin(symbol, Pin::Retained));
        return Ok(None);
    }
    Ok(Some(Symbolic::Op(symbol.map_or(Op::Const(ty, bits), |symbol| Op::Address(ty, bits, symbol)))))
}

/// `segments` gives the place of each data segment in the file.
pub(super) fn data(
    table: &mut SymbolTable,
    segments: &[Range<usize>],
    relocations: &[Relocation],
) -> Result<(), Unusable> {
    for relocation in relocations {
        let (position, len) = (relocation.position, relocation.entry.ty.extent());
        let index = segments.partition_point(|segment| segment.end < position + len);
        let within = segments.get(index).and_then(|segment| position.checked_sub(segment.start)).ok_or(MISMATCH)?;
        let Some(target) = relocation.symbol(table)? else { continue };
        match table.bases[index] {
            Some(base) => table.link.pointers.push(Pointer { address: base + within as u64, len: len as u32, target }),
            None => table.link.pin(target, Pin::Retained),
        }
    }
    table.link.pointers.sort_unstable();
    Ok(())
}
