//! Validates a function and converts it in the same sweep.

use crate::body::{Body, Handler, Scope};
use crate::code::Code;
use crate::ids::{DataId, FuncId, GlobalId, HandlersId, Id, Label, Local, MemoryId, OpaqueId, TableId, TagId, TypeId};
use crate::module::Module;
use crate::numeric::Ty;
use crate::op::Op;
use crate::opaque::Opaque;
use crate::opaque::proposal;
use crate::opcodes::decode_scalar;
use wasmparser::{
    BlockType, Catch, FuncValidator, FunctionBody, Operator, OperatorsReader, Result, ValidatorResources,
    VisitOperator, VisitSimdOperator, WasmFeatures as Features,
};

/// A body whose `Opaque` ops still index its own list, since the module's cannot grow in parallel.
pub(crate) struct Converted {
    pub body: Body,
    pub opaques: Vec<Opaque>,
    pub features: Features,
}

pub(crate) struct BodyReader<'a> {
    pub module: &'a Module,
    /// For each type, the first that is equal to it.
    pub canonical: &'a [TypeId],
    pub records_origins: bool,
}

struct Conversion<'a> {
    reader: &'a BodyReader<'a>,
    validator: &'a mut FuncValidator<ValidatorResources>,
    out: Converted,
    /// The open scopes, outermost first.
    open: Vec<Label>,
    /// Where the current operator is in the input.
    offset: u64,
    /// After a terminator, the number of open scopes in the validator at which code is reachable again.
    dead_until: Option<u32>,
    /// Of the operand that was last noted.
    may_be_null: bool,
}

impl BodyReader<'_> {
    pub fn read(&self, validator: &mut FuncValidator<ValidatorResources>, source: &FunctionBody) -> Result<Converted> {
        let mut body = Body::new(self.module.signature_of(FuncId(validator.index())));
        let mut locals = source.get_locals_reader()?;
        for _ in 0..locals.get_count() {
            let offset = locals.original_position();
            let (count, ty) = locals.read()?;
            validator.define_locals(offset, count, ty)?;
            body.locals.extend(std::iter::repeat_n(ty, count as usize));
        }
        body.code = Code::with_capacity(source.as_bytes().len() / 2);
        let out = Converted { body, opaques: Vec::new(), features: Features::empty() };
        let open = vec![Label::FUNCTION];
        let mut conversion =
            Conversion { reader: self, validator, out, open, offset: 0, dead_until: None, may_be_null: true };

        let mut operators = OperatorsReader::new(locals.get_binary_reader());
        while !operators.eof() {
            conversion.offset = operators.original_position();
            operators.visit_operator(&mut conversion)??;
        }
        operators.finish()?;
        conversion.out.body.code.shrink_to_fit();
        Ok(conversion.out)
    }
}

/// Each method validates its operator and converts it. The frequent ones get a copy of the conversion that is made for
/// them, which saves a jump that cannot be predicted for each `match` in it.
macro_rules! visit {
    ($(@$proposal:ident $name:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {$(
        fn $visit(&mut self $($(, $field: $ty)*)?) -> Result<()> {
            let depth = self.validator.control_stack_height();
            note_operand!($name, self);
            self.validator.simd_visitor(self.offset).$visit($($($field.clone()),*)?)?;
            add!($name)(self, Operator::$name $({ $($field),* })?, depth)
        }
    )*};
}

#[rustfmt::skip]
macro_rules! add {
    (LocalGet) => { Self::add }; (LocalSet) => { Self::add }; (LocalTee) => { Self::add }; (I32Const) => { Self::add };
    (I64Const) => { Self::add }; (I32Add) => { Self::add }; (I32Load) => { Self::add }; (I32Store) => { Self::add };
    (I64Load) => { Self::add }; (I64Store) => { Self::add }; (Call) => { Self::add }; (BrIf) => { Self::add };
    (Block) => { Self::add }; (End) => { Self::add };
    ($other:ident) => { Self::add_any };
}

/// Looks at the operand of an instruction that traps only on null, before the validator takes it.
#[rustfmt::skip]
macro_rules! note_operand {
    (StructGet, $it:ident) => { $it.note_operand() }; (StructGetS, $it:ident) => { $it.note_operand() };
    (StructGetU, $it:ident) => { $it.note_operand() }; (ArrayLen, $it:ident) => { $it.note_operand() };
    (I31GetS, $it:ident) => { $it.note_operand() }; (I31GetU, $it:ident) => { $it.note_operand() };
    ($other:ident, $it:ident) => {};
}

impl<'a> VisitOperator<'a> for Conversion<'_> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Result<()>>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(visit);
}

impl VisitSimdOperator<'_> for Conversion<'_> {
    wasmparser::for_each_visit_simd_operator!(visit);
}

#[inline]
fn ends_arm(operator: &Operator) -> bool {
    use Operator::*;
    matches!(operator, End | Else | Catch { .. } | CatchAll | Delegate { .. })
}

impl Conversion<'_> {
    #[inline(never)]
    fn add_any(&mut self, operator: Operator, depth: u32) -> Result<()> {
        self.out.features |= proposal(&operator);
        self.add(operator, depth)
    }

    /// The validator has just accepted `operator`, before which it had `depth` open scopes.
    #[inline(always)]
    fn add(&mut self, operator: Operator, depth: u32) -> Result<()> {
        if self.dead_until.is_some_and(|until| until < depth || !ends_arm(&operator)) {
            return Ok(());
        }
        let op = self.convert(operator)?;
        self.dead_until = op.is_terminator().then_some(depth);
        if !matches!(op, Op::Nop | Op::End(Label::FUNCTION)) {
            self.out.body.code.push_from(op, self.reader.records_origins.then_some(self.offset as u32));
        }
        Ok(())
    }

    fn note_operand(&mut self) {
        self.may_be_null = self.validator.get_operand_type(0).flatten().is_none_or(|ty| ty.is_defaultable());
    }

    fn label(&self, depth: u32) -> Label {
        self.open[self.open.len() - 1 - depth as usize]
    }

    fn ty(&self, index: u32) -> TypeId {
        self.reader.canonical[index as usize]
    }

    fn open(&mut self, ty: BlockType, is_loop: bool) -> Label {
        let scope = match ty {
            BlockType::Empty => Scope::VOID,
            BlockType::Type(ty) => Scope::yielding(ty),
            BlockType::FuncType(index) => {
                let signature = self.reader.module.signature(self.ty(index));
                match (signature.params(), signature.results()) {
                    ([], []) => Scope::VOID,
                    ([], &[ty]) => Scope::yielding(ty),
                    (_, results) => {
                        Scope { ty: BlockType::FuncType(self.ty(index).0), results: results.len() as u16, is_loop }
                    }
                }
            }
        };
        let label = self.out.body.add_scope(Scope { is_loop, ..scope });
        self.open.push(label);
        label
    }

    fn close(&mut self) -> Label {
        self.open.pop().expect("the validator matched this end")
    }

    fn handler(&self, catch: Catch) -> Handler {
        let (tag, passes_ref, depth) = match catch {
            Catch::One { tag, label } => (Some(TagId(tag)), false, label),
            Catch::OneRef { tag, label } => (Some(TagId(tag)), true, label),
            Catch::All { label } => (None, false, label),
            Catch::AllRef { label } => (None, true, label),
        };
        Handler { tag, passes_ref, target: self.label(depth) }
    }

    #[inline(always)]
    fn convert(&mut self, operator: Operator) -> Result<Op> {
        use Operator as O;
        Ok(match operator {
            O::Nop => Op::Nop,
            O::Unreachable => Op::Unreachable,
            O::Block { blockty } => Op::Block(self.open(blockty, false)),
            O::Loop { blockty } => Op::Loop(self.open(blockty, true)),
            O::If { blockty } => Op::If(self.open(blockty, false)),
            O::Else => Op::Else(self.label(0)),
            O::End => Op::End(self.close()),
            O::Br { relative_depth } if self.label(relative_depth) == Label::FUNCTION => Op::Return,
            O::Br { relative_depth } => Op::Br(self.label(relative_depth)),
            O::BrIf { relative_depth } => Op::BrIf(self.label(relative_depth)),
            O::BrTable { targets } => {
                let depths = targets.targets().chain([Ok(targets.default())]);
                let labels = depths.map(|depth| Ok(self.label(depth?))).collect::<Result<_>>()?;
                Op::BrTable(self.out.body.add_jump_table(labels))
            }
            O::BrOnNull { relative_depth } => Op::BrOnNull(self.label(relative_depth)),
            O::BrOnNonNull { relative_depth } => Op::BrOnNonNull(self.label(relative_depth)),
            O::BrOnCast { relative_depth, from_ref_type, to_ref_type } => {
                Op::BrOnCast(self.label(relative_depth), from_ref_type, to_ref_type)
            }
            O::BrOnCastFail { relative_depth, from_ref_type, to_ref_type } => {
                Op::BrOnCastFail(self.label(relative_depth), from_ref_type, to_ref_type)
            }
            O::Return => Op::Return,
            O::TryTable { try_table } => {
                let handlers = try_table.catches.iter().map(|&catch| self.handler(catch)).collect();
                self.out.body.handlers.push(handlers);
                Op::TryTable(self.open(try_table.ty, false), HandlersId::new(self.out.body.handlers.len() - 1))
            }
            O::Try { blockty } => Op::Try(self.open(blockty, false)),
            O::Catch { tag_index } => Op::Catch(self.label(0), Some(TagId(tag_index))),
            O::CatchAll => Op::Catch(self.label(0), None),
            O::Delegate { relative_depth } => Op::Delegate(self.close(), self.label(relative_depth)),
            O::Throw { tag_index } => Op::Throw(TagId(tag_index)),
            O::ThrowRef => Op::ThrowRef,
            O::Rethrow { relative_depth } => Op::Rethrow(self.label(relative_depth)),
            O::Call { function_index } => Op::Call(FuncId(function_index)),
            O::CallIndirect { type_index, table_index } => Op::CallIndirect(self.ty(type_index), TableId(table_index)),
            O::CallRef { type_index } => Op::CallRef(self.ty(type_index)),
            O::ReturnCall { function_index } => Op::ReturnCall(FuncId(function_index)),
            O::ReturnCallIndirect { type_index, table_index } => {
                Op::ReturnCallIndirect(self.ty(type_index), TableId(table_index))
            }
            O::ReturnCallRef { type_index } => Op::ReturnCallRef(self.ty(type_index)),
            O::Drop => Op::Drop,
            O::Select => Op::Select(None),
            O::TypedSelect { ty } => Op::Select(ty.is_reference_type().then_some(ty)),
            O::LocalGet { local_index } => Op::LocalGet(Local(local_index)),
            O::LocalSet { local_index } => Op::LocalSet(Local(local_index)),
            O::LocalTee { local_index } => Op::LocalTee(Local(local_index)),
            O::GlobalGet { global_index } => Op::GlobalGet(GlobalId(global_index)),
            O::GlobalSet { global_index } => Op::GlobalSet(GlobalId(global_index)),
            O::I32Const { value } => Op::i32(value),
            O::I64Const { value } => Op::Const(Ty::I64, value),
            O::F32Const { value } => Op::Const(Ty::F32, (value.bits() as i32).into()),
            O::F64Const { value } => Op::Const(Ty::F64, value.bits() as i64),
            O::RefNull { hty } => Op::RefNull(hty),
            O::RefFunc { function_index } => Op::RefFunc(FuncId(function_index)),
            O::MemorySize { mem } => Op::MemorySize(MemoryId(mem)),
            O::MemoryGrow { mem } => Op::MemoryGrow(MemoryId(mem)),
            O::MemoryFill { mem } => Op::MemoryFill(MemoryId(mem)),
            O::MemoryCopy { dst_mem, src_mem } => Op::MemoryCopy(MemoryId(dst_mem), MemoryId(src_mem)),
            O::MemoryInit { data_index, mem } => Op::MemoryInit(DataId(data_index), MemoryId(mem)),
            O::DataDrop { data_index } => Op::DataDrop(DataId(data_index)),
            _ => match decode_scalar(&operator) {
                Some(op) => op,
                None => self.opaque(operator),
            },
        })
    }

    fn opaque(&mut self, operator: Operator) -> Op {
        let validator = &mut *self.validator;
        let (pops, pushes) = operator.operator_arity(&validator.visitor(0)).expect("the operator is valid");
        let result = validator.get_operand_type(0).flatten().filter(|ty| pushes == 1 && !ty.is_reference_type());
        let mut opaque = Opaque::new(operator.clone(), (pops as usize, pushes as usize), result);
        self.reader.module.describe(&mut opaque, &operator, self.may_be_null);
        self.out.opaques.push(opaque);
        Op::Opaque(OpaqueId::new(self.out.opaques.len() - 1))
    }
}
