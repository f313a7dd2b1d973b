//! What the instructions on references do, and how their types relate.

use crate::effects::Effects;
use crate::ids::{OpaqueId, TableId, TypeId};
use crate::module::Module;
use crate::opaque::{Meaning, Opaque};
use wasmparser::{
    AbstractHeapType, CompositeInnerType, FieldType, HeapType, Operator, PackedIndex, RefType, UnpackedIndex, ValType,
};

impl Module {
    /// Gives an instruction on references its type, its meaning and its true effects. `may_be_null` is what the type of
    /// its first operand says.
    pub(crate) fn describe(&self, opaque: &mut Opaque, operator: &Operator, may_be_null: bool) {
        use Operator::*;
        let (nothing, traps) = (Effects::empty(), Effects::TRAPS);
        let on_null = if may_be_null { traps } else { nothing };
        let reading = |field: FieldType| if field.mutable { Effects::READS_HEAP } else { nothing };
        let reference = |is_nullable, heap_type| RefType::new(is_nullable, heap_type).expect("the type was validated");
        let object = |ty: u32| Some(reference(false, HeapType::Concrete(UnpackedIndex::Module(ty))).into());
        let cast = |ty: RefType| (Meaning::Cast(ty), traps, Some(ty.into()));
        let plain = opaque.result;
        (opaque.meaning, opaque.effects, opaque.result) = match *operator {
            RefIsNull => (Meaning::IsNull, nothing, plain),
            RefAsNonNull => (Meaning::AsNonNull, traps, None),
            RefTestNonNull { hty } => (Meaning::Test(reference(false, hty)), nothing, plain),
            RefTestNullable { hty } => (Meaning::Test(reference(true, hty)), nothing, plain),
            RefCastNonNull { hty } => cast(reference(false, hty)),
            RefCastNullable { hty } => cast(reference(true, hty)),
            RefEq | AnyConvertExtern | ExternConvertAny => (Meaning::Unknown, nothing, plain),
            RefI31 => (Meaning::Unknown, nothing, Some(RefType::I31.into())),
            I31GetS | I31GetU | ArrayLen => (Meaning::Get, on_null, plain),
            StructGet { struct_type_index: ty, field_index }
            | StructGetS { struct_type_index: ty, field_index }
            | StructGetU { struct_type_index: ty, field_index } => {
                let field = self.field(ty, field_index);
                (Meaning::Get, reading(field) | on_null, Some(field.element_type.unpack()))
            }
            ArrayGet { array_type_index: ty }
            | ArrayGetS { array_type_index: ty }
            | ArrayGetU { array_type_index: ty } => {
                let field = self.field(ty, 0);
                (Meaning::Unknown, reading(field) | traps, Some(field.element_type.unpack()))
            }
            StructSet { .. } | ArraySet { .. } => (Meaning::Unknown, Effects::WRITES_HEAP | traps, None),
            // No pass repeats an instruction or shares the value of an unknown one, so each object stays itself.
            StructNew { struct_type_index: ty }
            | StructNewDefault { struct_type_index: ty }
            | ArrayNewFixed { array_type_index: ty, .. } => (Meaning::Unknown, nothing, object(ty)),
            // The length may be past the engine's limit.
            ArrayNew { array_type_index: ty } | ArrayNewDefault { array_type_index: ty } => {
                (Meaning::Unknown, traps, object(ty))
            }
            ArrayNewData { array_type_index: ty, .. } | ArrayNewElem { array_type_index: ty, .. } => {
                (Meaning::Unknown, Effects::READS_HEAP | traps, object(ty))
            }
            TableGet { table } => (
                Meaning::Unknown,
                Effects::READS_HEAP | traps,
                Some(self.tables[TableId(table)].ty.element_type.into()),
            ),
            TableSize { .. } => (Meaning::Unknown, Effects::READS_HEAP, plain),
            _ => return,
        };
    }

    /// An array's one field is its element.
    fn field(&self, ty: u32, index: u32) -> FieldType {
        match &self.types[TypeId(ty)].def.composite_type.inner {
            CompositeInnerType::Struct(fields) => fields.fields[index as usize],
            CompositeInnerType::Array(element) => element.0,
            _ => unreachable!("the instruction was validated"),
        }
    }

    /// The same [`Meaning::Get`], for an operand that may be null.
    pub fn get_that_may_trap(&self, get: OpaqueId) -> Option<OpaqueId> {
        self.opaque_ids.get(&self.opaques[get].trapping()).copied()
    }

    /// Errs towards `false`, for equal types that a module declares twice.
    pub fn is_subtype(&self, sub: ValType, of: ValType) -> bool {
        match (sub, of) {
            _ if sub == of => true,
            (ValType::Ref(sub), ValType::Ref(of)) => {
                (of.is_nullable() || !sub.is_nullable()) && self.is_heap_subtype(sub.heap_type(), of.heap_type())
            }
            _ => false,
        }
    }

    fn is_heap_subtype(&self, sub: HeapType, of: HeapType) -> bool {
        let declared = |ty: HeapType| match ty {
            HeapType::Concrete(UnpackedIndex::Module(id)) => Some(TypeId(id)),
            _ => None,
        };
        if let (Some(sub), Some(of)) = (declared(sub), declared(of)) {
            let parent =
                |&ty: &TypeId| self.types[ty].def.supertype_idxs.first().and_then(PackedIndex::as_module_index);
            return std::iter::successors(Some(sub), |ty| parent(ty).map(TypeId)).any(|ty| ty == of);
        }
        use AbstractHeapType::{Any, Array, Eq, Exn, Extern, Func, I31, NoExn, NoExtern, NoFunc, Struct};
        let (Some(low), Some(high)) = (self.kind_of(sub), self.kind_of(of)) else { return false };
        match (low, high) {
            (AbstractHeapType::None, Any | Eq | I31 | Struct | Array)
            | (NoFunc, Func)
            | (NoExtern, Extern)
            | (NoExn, Exn) => true,
            _ if declared(of).is_some() => false,
            (I31 | Struct | Array, Eq | Any) | (Eq, Any) => true,
            _ => low == high,
        }
    }

    /// The least abstract type that holds this one.
    fn kind_of(&self, ty: HeapType) -> Option<AbstractHeapType> {
        match ty {
            HeapType::Abstract { shared: false, ty } => Some(ty),
            HeapType::Concrete(UnpackedIndex::Module(id)) => match self.types[TypeId(id)].def.composite_type.inner {
                CompositeInnerType::Func(_) => Some(AbstractHeapType::Func),
                CompositeInnerType::Array(_) => Some(AbstractHeapType::Array),
                CompositeInnerType::Struct(_) => Some(AbstractHeapType::Struct),
                CompositeInnerType::Cont(_) => None,
            },
            _ => None,
        }
    }
}
