//! Values as the sandbox holds them.

use ir::*;
use wasmparser::Operator;

/// The bits of a value whose type the context gives, zero-extended.
///
/// A reference is a number too: 0 for null, else one more than the id of its function or exception.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value(pub u128);

impl Value {
    pub const NULL: Value = Value(0);

    pub fn of_func(func: FuncId) -> Value {
        Value(u128::from(func.0) + 1)
    }

    pub fn func(self) -> Option<FuncId> {
        (self.0 as u32).checked_sub(1).map(FuncId)
    }

    pub fn u64(self) -> u64 {
        self.0 as u64
    }

    /// Nothing if `expr` reads a global that `global` has no value for, or makes a GC object.
    pub fn of_expr(expr: &ConstExpr, global: impl Fn(GlobalId) -> Option<Value>) -> Option<Value> {
        match *expr {
            ConstExpr::Const(ty, bits) => Some(ty.unsigned(bits).into()),
            ConstExpr::V128(bits) => Some(Value(bits as u128)),
            ConstExpr::Global(id) => global(id),
            ConstExpr::Func(func) => Some(Value::of_func(func)),
            ConstExpr::Null(_) => Some(Value::NULL),
            ConstExpr::Compound(ref bytes) => Value::of_arithmetic(bytes, global),
        }
    }

    fn of_arithmetic(bytes: &[u8], global: impl Fn(GlobalId) -> Option<Value>) -> Option<Value> {
        let mut operators = wasmparser::OperatorsReader::new(wasmparser::BinaryReader::new(bytes, 0));
        let mut stack: Vec<u64> = Vec::new();
        loop {
            let mut binary = |ty: Ty, apply: fn(u64, u64) -> u64| {
                let right = stack.pop()?;
                Some(ty.unsigned(apply(stack.pop()?, right) as i64))
            };
            let result = match operators.read().ok()? {
                Operator::I32Const { value } => Ty::I32.unsigned(value.into()),
                Operator::I64Const { value } => value as u64,
                Operator::GlobalGet { global_index } => global(GlobalId(global_index))?.u64(),
                Operator::I32Add => binary(Ty::I32, u64::wrapping_add)?,
                Operator::I32Sub => binary(Ty::I32, u64::wrapping_sub)?,
                Operator::I32Mul => binary(Ty::I32, u64::wrapping_mul)?,
                Operator::I64Add => binary(Ty::I64, u64::wrapping_add)?,
                Operator::I64Sub => binary(Ty::I64, u64::wrapping_sub)?,
                Operator::I64Mul => binary(Ty::I64, u64::wrapping_mul)?,
                Operator::End => return stack.pop().map(Value::from),
                _ => return None,
            };
            stack.push(result);
        }
    }

    /// About the bytes of the constant that spells it.
    pub fn size(self) -> usize {
        analysis::cost::constant(Ty::I64, self.0 as i64)
    }

    /// Whether a module can spell this value. It cannot spell an exception.
    pub fn is_expressible(self, ty: ValType) -> bool {
        self == Value::NULL || ty.as_reference_type().is_none_or(|ty| ty.heap_type() != RefType::EXN.heap_type())
    }

    pub fn to_expr(self, ty: ValType) -> ConstExpr {
        match (ty, Ty::of(ty)) {
            (_, Some(ty)) => ConstExpr::Const(ty, ty.wrap(self.0 as i64)),
            (ValType::Ref(ty), _) => self.func().map_or(ConstExpr::Null(ty.heap_type()), ConstExpr::Func),
            _ => ConstExpr::V128(self.0 as i128),
        }
    }

    pub fn to_op(self, ty: ValType, module: &mut Module) -> Op {
        match self.to_expr(ty) {
            ConstExpr::Const(ty, bits) => Op::Const(ty, bits),
            ConstExpr::Func(func) => Op::RefFunc(func),
            ConstExpr::Null(ty) => Op::RefNull(ty),
            _ => {
                let constant = Opaque::new(Operator::V128Const { value: self.0.into() }, (0, 1), Some(ty));
                Op::Opaque(module.intern_opaque(constant))
            }
        }
    }

    pub fn to_wasmi(self, ty: ValType) -> wasmi::Val {
        match ty {
            ValType::I32 | ValType::Ref(_) => wasmi::Val::I32(self.0 as i32),
            ValType::I64 => wasmi::Val::I64(self.0 as i64),
            ValType::F32 => wasmi::F32::from_bits(self.0 as u32).into(),
            ValType::F64 => wasmi::F64::from_bits(self.0 as u64).into(),
            ValType::V128 => wasmi::Val::V128(self.0.into()),
        }
    }
}

impl From<u64> for Value {
    fn from(bits: u64) -> Value {
        Value(bits.into())
    }
}

impl From<wasmi::Val> for Value {
    fn from(value: wasmi::Val) -> Value {
        Value(match value {
            wasmi::Val::I32(bits) => (bits as u32).into(),
            wasmi::Val::I64(bits) => (bits as u64).into(),
            wasmi::Val::F32(float) => float.to_bits().into(),
            wasmi::Val::F64(float) => float.to_bits().into(),
            wasmi::Val::V128(vector) => vector.as_u128(),
            wasmi::Val::FuncRef(_) | wasmi::Val::ExternRef(_) => unreachable!("references are lowered to numbers"),
        })
    }
}

pub(crate) fn wasmi_type(signature: &FuncType) -> wasmi::FuncType {
    let convert = |&ty: &ValType| Value::NULL.to_wasmi(ty).ty();
    wasmi::FuncType::new(signature.params().iter().map(convert), signature.results().iter().map(convert))
}
