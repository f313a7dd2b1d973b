//! Encodes one function.

use crate::body::{Body, Handler};
use crate::ids::{FuncId, Id, Item, ItemMap, Label, Local};
use crate::indices::{MapIndices, valid};
use crate::module::Module;
use crate::numeric::Ty;
use crate::op::Op;
use crate::opcodes::encode_scalar;
use crate::unset_locals::seemingly_unset;
use wasm_encoder::{Catch, Encode, Ieee32, Ieee64, Instruction, reencode::Reencode};
use wasmparser::{RefType, ValType};

#[derive(Default)]
pub(crate) struct EncodedBody {
    pub bytes: Vec<u8>,
    /// For each op that has an origin, its offset in `bytes` and in the input.
    pub origins: Vec<(u32, u32)>,
    /// The targets of `ref.func`, which the module has to declare.
    pub referenced: Vec<FuncId>,
    pub names_data: bool,
}

struct BodyWriter<'a> {
    module: &'a Module,
    body: &'a Body,
    indices: &'a ItemMap<u32>,
    /// For each open label, the number of scopes around it.
    levels: Vec<u32>,
    level: u32,
}

/// Encodes a body that stands in for that of `func`, for a module that the caller lays out.
pub fn encode_body(module: &Module, func: FuncId, body: &Body, indices: &ItemMap<u32>) -> Vec<u8> {
    write_body(module, func, body, indices).bytes
}

pub(crate) fn write_body(module: &Module, func: FuncId, body: &Body, indices: &ItemMap<u32>) -> EncodedBody {
    let mut writer = BodyWriter { module, body, indices, levels: vec![0; body.scopes.len()], level: 0 };
    let mut out = EncodedBody { bytes: Vec::with_capacity(body.code.len() * 5 / 2 + 8), ..EncodedBody::default() };

    let params = module.signature_of(func).params().len();
    let seems_unset = seemingly_unset(body, params);
    let is_widened = |local: Local| seems_unset.get(local.index()) == Some(&true);
    let declared = |local: Local| match body.locals[local] {
        ValType::Ref(ty) if is_widened(local) => ty.nullable().into(),
        ty => ty,
    };
    let locals: Vec<_> = (params..body.locals.len()).map(Local::new).map(declared).collect();
    let runs = || locals.chunk_by(|a, b| a == b);
    runs().count().encode(&mut out.bytes);
    for run in runs() {
        run.len().encode(&mut out.bytes);
        valid(writer.mapped().val_type(run[0])).encode(&mut out.bytes);
    }
    for (at, &op) in body.code.iter().enumerate() {
        if let Some(origin) = body.code.origin(at) {
            out.origins.push((out.bytes.len() as u32, origin));
        }
        match op {
            Op::RefFunc(func) => out.referenced.push(func),
            Op::MemoryInit(..) | Op::DataDrop(_) => out.names_data = true,
            Op::Opaque(id) => {
                out.names_data |= module.opaques[id].uses.iter().any(|item| matches!(item, Item::Data(_)))
            }
            _ => {}
        }
        writer.write(op, &mut out.bytes);
        if matches!(op, Op::LocalGet(local) | Op::LocalTee(local) if is_widened(local)) {
            Instruction::RefAsNonNull.encode(&mut out.bytes);
        }
    }
    Instruction::End.encode(&mut out.bytes);
    out
}

impl<'a> BodyWriter<'a> {
    fn mapped(&self) -> MapIndices<impl FnMut(Item) -> u32> {
        MapIndices(|item| self.indices[item])
    }

    fn depth(&self, label: Label) -> u32 {
        self.level - self.levels[label]
    }

    fn open(&mut self, label: Label) -> wasm_encoder::BlockType {
        self.level += 1;
        self.levels[label] = self.level;
        valid(self.mapped().block_type(self.body.scopes[label].ty))
    }

    fn catch(&self, handler: &Handler) -> Catch {
        let label = self.depth(handler.target);
        match (handler.tag.map(|tag| self.indices[Item::Tag(tag)]), handler.passes_ref) {
            (Some(tag), false) => Catch::One { tag, label },
            (Some(tag), true) => Catch::OneRef { tag, label },
            (None, false) => Catch::All { label },
            (None, true) => Catch::AllRef { label },
        }
    }

    fn ref_type(&self, ty: RefType) -> wasm_encoder::RefType {
        valid(self.mapped().ref_type(ty))
    }

    /// Most ops are one of a few, which are far quicker without the detour through an [`Instruction`].
    #[inline]
    fn write(&mut self, op: Op, out: &mut Vec<u8>) {
        let (opcode, index) = match op {
            Op::Br(label) => (0x0C, self.depth(label)),
            Op::BrIf(label) => (0x0D, self.depth(label)),
            Op::Call(func) => (0x10, self.indices[Item::Func(func)]),
            Op::LocalGet(local) => (0x20, local.0),
            Op::LocalSet(local) => (0x21, local.0),
            Op::LocalTee(local) => (0x22, local.0),
            Op::GlobalGet(global) => (0x23, self.indices[Item::Global(global)]),
            Op::GlobalSet(global) => (0x24, self.indices[Item::Global(global)]),
            Op::Const(ty, bits) | Op::Address(ty, bits, _) if ty.is_int() => {
                out.push(if ty == Ty::I32 { 0x41 } else { 0x42 });
                return push_leb(out, ty.wrap(bits), -0x40..0x40);
            }
            Op::End(_) => {
                self.level -= 1;
                return out.push(0x0B);
            }
            _ => return self.instruction(op).encode(out),
        };
        out.push(opcode);
        push_leb(out, index.into(), 0..0x80);
    }

    #[inline]
    fn instruction(&mut self, op: Op) -> Instruction<'a> {
        use Instruction as I;
        let indices = self.indices;
        let func = |id| indices[Item::Func(id)];
        let ty = |id| indices[Item::Type(id)];
        let table = |id| indices[Item::Table(id)];
        let memory = |id| indices[Item::Memory(id)];
        match op {
            Op::Nop => I::Nop,
            Op::Unreachable => I::Unreachable,
            Op::Block(label) => I::Block(self.open(label)),
            Op::Loop(label) => I::Loop(self.open(label)),
            Op::If(label) => I::If(self.open(label)),
            Op::Else(_) => I::Else,
            Op::BrTable(id) => {
                let (default, cases) = self.body.jump_tables[id].split_last().expect("a jump table has a default");
                I::BrTable(cases.iter().map(|&case| self.depth(case)).collect(), self.depth(*default))
            }
            Op::BrOnNull(label) => I::BrOnNull(self.depth(label)),
            Op::BrOnNonNull(label) => I::BrOnNonNull(self.depth(label)),
            Op::BrOnCast(label, from, to) => I::BrOnCast {
                relative_depth: self.depth(label),
                from_ref_type: self.ref_type(from),
                to_ref_type: self.ref_type(to),
            },
            Op::BrOnCastFail(label, from, to) => I::BrOnCastFail {
                relative_depth: self.depth(label),
                from_ref_type: self.ref_type(from),
                to_ref_type: self.ref_type(to),
            },
            Op::Return => I::Return,
            Op::TryTable(label, handlers) => {
                let catches = self.body.handlers[handlers].iter().map(|handler| self.catch(handler)).collect();
                I::TryTable(self.open(label), catches)
            }
            Op::Try(label) => I::Try(self.open(label)),
            Op::Catch(_, Some(tag)) => I::Catch(indices[Item::Tag(tag)]),
            Op::Catch(_, None) => I::CatchAll,
            Op::Delegate(_, target) => {
                self.level -= 1;
                I::Delegate(self.depth(target))
            }
            Op::Throw(tag) => I::Throw(indices[Item::Tag(tag)]),
            Op::ThrowRef => I::ThrowRef,
            Op::Rethrow(label) => I::Rethrow(self.depth(label)),
            Op::CallIndirect(of, from) => I::CallIndirect { type_index: ty(of), table_index: table(from) },
            Op::CallRef(of) => I::CallRef(ty(of)),
            Op::ReturnCall(id) => I::ReturnCall(func(id)),
            Op::ReturnCallIndirect(of, from) => I::ReturnCallIndirect { type_index: ty(of), table_index: table(from) },
            Op::ReturnCallRef(of) => I::ReturnCallRef(ty(of)),
            Op::Drop => I::Drop,
            Op::Select(None) => I::Select,
            Op::Select(Some(ty)) => I::TypedSelect(valid(self.mapped().val_type(ty))),
            Op::Const(Ty::F32, bits) => I::F32Const(Ieee32::new(bits as u32)),
            Op::Const(_, bits) => I::F64Const(Ieee64::new(bits as u64)),
            Op::RefNull(ty) => I::RefNull(valid(self.mapped().heap_type(ty))),
            Op::RefFunc(id) => I::RefFunc(func(id)),
            Op::MemorySize(id) => I::MemorySize(memory(id)),
            Op::MemoryGrow(id) => I::MemoryGrow(memory(id)),
            Op::MemoryFill(id) => I::MemoryFill(memory(id)),
            Op::MemoryCopy(to, from) => I::MemoryCopy { dst_mem: memory(to), src_mem: memory(from) },
            Op::MemoryInit(data, to) => I::MemoryInit { data_index: indices[Item::Data(data)], mem: memory(to) },
            Op::DataDrop(data) => I::DataDrop(indices[Item::Data(data)]),
            Op::Opaque(id) => valid(self.mapped().instruction(self.module.opaques[id].operator())),
            Op::Unary(..) | Op::Binary(..) | Op::Load(..) | Op::Store(..) => {
                encode_scalar(op, |at| wasm_encoder::MemArg {
                    offset: at.offset.into(),
                    align: at.align_log2.into(),
                    target: wasm_encoder::MemArgTarget::Memory(memory(at.memory())),
                    ordering: None,
                })
            }
            Op::Br(_)
            | Op::BrIf(_)
            | Op::Call(_)
            | Op::LocalGet(_)
            | Op::LocalSet(_)
            | Op::LocalTee(_)
            | Op::GlobalGet(_)
            | Op::GlobalSet(_)
            | Op::Address(..)
            | Op::End(_) => unreachable!("{op:?} is written directly"),
        }
    }
}

/// `last` is what the final byte can hold, which is where signed and unsigned numbers differ.
#[inline]
fn push_leb(out: &mut Vec<u8>, mut value: i64, last: std::ops::Range<i64>) {
    while !last.contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7F);
}
