//! Clears the bytes that a correct program never reads again: freed blocks, and the stack below its pointer.

use super::extras::Extras;
use crate::state::provenance::followed;
use ir::link::Link;
use ir::*;
use std::ops::Range;

/// A leaf function may use this much below the stack pointer without moving it.
const RED_ZONE: u64 = 128;

/// A function of dlmalloc that takes memory back.
#[derive(Clone, Copy)]
pub(crate) enum Release {
    /// Its last parameter is a block, with the size of its chunk in the word before.
    Block,
    /// Its last two are a chunk and its size.
    Chunk,
}

/// Only dlmalloc is known, in C and in Rust. Its innermost functions are the ones that survive inlining.
pub(crate) fn releases(module: &Module) -> Vec<(FuncId, Release)> {
    let Some(link) = followed(module) else { return Vec::new() };
    let has_c_state = link.symbols.iter().any(|symbol| symbol.name == "_gm_");
    let release = |name: &str| {
        let is_rust = |method: &str| name.contains("8dlmalloc8dlmalloc") && demangle(name).ends_with(method);
        match name {
            "dlfree" | "emscripten_builtin_free" if has_c_state => Some(Release::Block),
            "dispose_chunk" if has_c_state => Some(Release::Chunk),
            _ if is_rust(">::free") => Some(Release::Block),
            _ => is_rust(">::dispose_chunk").then_some(Release::Chunk),
        }
    };
    let fits = |&(func, release): &(FuncId, Release)| {
        let (word, params) =
            (ValType::from(module.memories[Link::MEMORY].index_ty()), module.signature_of(func).params());
        // The allocator's state comes first, unless the compiler has made it a constant.
        params.iter().all(|&ty| ty == word) && params.len().wrapping_sub(1 + release as usize) < 2
    };
    link.functions
        .iter()
        .filter(|(_, func)| module.is_defined(*func))
        .filter_map(|(name, func)| Some((*func, release(name)?)))
        .filter(fits)
        .collect()
}

/// Emits the code that clears the payload and its tags, at the start of a function with this many parameters.
pub(crate) fn clear_released(out: &mut Body, ty: Ty, params: u32, release: Release, extras: Extras) {
    use {BinOp::*, Op::*};
    const IN_USE: i64 = 2;
    let (word, last) = (i64::from(ty.bits() / 8), LocalGet(Local(params - 1)));
    let (payload, len, skip) = (out.add_local(ty.into()), out.add_local(ty.into()), out.add_scope(Scope::VOID));
    out.code.push(Block(skip));
    match release {
        Release::Block => {
            let header = Load(Access::whole(ty), MemArg::new(Link::MEMORY, 0, 0));
            out.code.extend([last, LocalTee(payload), Unary(ty, UnOp::Eqz), BrIf(skip)]);
            out.code.extend([last, Const(ty, word), Binary(ty, Sub), header, LocalTee(len)]);
            out.code.extend([Const(ty, IN_USE), Binary(ty, And), Unary(ty, UnOp::Eqz), BrIf(skip)]);
            out.code.extend([LocalGet(len), Const(ty, -8), Binary(ty, And), Const(ty, word)]);
        }
        Release::Chunk => {
            out.code.extend([LocalGet(Local(params - 2)), Const(ty, 2 * word), Binary(ty, Add), LocalSet(payload)]);
            out.code.extend([last, Const(ty, 2 * word)]);
        }
    }
    out.code.extend([Binary(ty, Sub), LocalSet(len)]);
    for memory in [Link::MEMORY, extras.tags] {
        out.code.extend([LocalGet(payload), Op::i32(0), LocalGet(len), MemoryFill(memory)]);
    }
    out.code.push(End(skip));
}

/// Emits the code that follows each write to the stack pointer.
pub(crate) fn note_depth(out: &mut Body, ty: Ty, stack_pointer: GlobalId, extras: Extras) {
    use Op::*;
    let depth = out.add_local(ValType::I64);
    out.code.push(GlobalGet(stack_pointer));
    out.code.extend((ty == Ty::I32).then_some(Unary(ty, UnOp::ExtendU)));
    out.code.extend([Const(Ty::I64, -1), Binary(Ty::I64, BinOp::Xor), LocalTee(depth), GlobalGet(extras.deepest())]);
    out.code.extend([LocalGet(depth), GlobalGet(extras.deepest()), Binary(Ty::I64, BinOp::GtU), Select(None)]);
    out.code.push(GlobalSet(extras.deepest()));
}

/// The stack that start-up has used and left. There is none if the stack pointer has been anywhere but in the stack
/// that the linker made, whose `top` it was at first. Nothing deeper is touched: consoles put their registers there.
pub(crate) fn dead_stack(link: &Link, top: u64, now: u64, deepest: u64, is_in_call: bool) -> Range<usize> {
    let ends = link.objects().map(|(_, object)| object.extent.end);
    let (bottom, lowest) = (ends.filter(|&end| end <= top).max().unwrap_or(0), now.min(!deepest));
    let is_in_an_object = link.objects().any(|(_, object)| object.extent.start < top && top < object.extent.end);
    if lowest < bottom || now > top || is_in_an_object {
        return 0..0;
    }
    let start = lowest.saturating_sub(RED_ZONE).max(bottom);
    start as usize..now.saturating_sub(if is_in_call { RED_ZONE } else { 0 }).max(start) as usize
}
