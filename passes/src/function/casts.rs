//! Removes the casts and tests of references that their types decide, and the null checks that the next op repeats.
//!
//! ```text
//! struct.new $t  ref.cast (ref $t)        struct.new $t
//! ref.as_non_null  struct.get $t 0        struct.get $t 0
//! ```
//!
//! The code then counts on more exact types than the input did. So no pass may replace a value by one of a wider type.

use super::prune::prune;
use crate::settings::Settings;
use ir::{Body, Edits, Features, FuncId, Meaning, Module, Op, RefType, ValType};

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, _: &Settings) -> bool {
    if !module.features.0.intersects(Features::GC | Features::FUNCTION_REFERENCES) {
        return false;
    }
    let mut edits = Edits::default();
    // The type of the reference that the last op left, if that is known.
    let mut top: Option<RefType> = None;
    for (at, &op) in body.code.iter().enumerate() {
        let left = module.result_type(body, op).and_then(|ty| ty.as_reference_type());
        let is_non_null = top.is_some_and(|ty| !ty.is_nullable());
        let is_a = |of: RefType| top.is_some_and(|ty| module.is_subtype(ValType::Ref(ty), ValType::Ref(of)));
        let mut answer = |truth: bool| {
            edits.replace(at, Op::Drop);
            edits.insert_after(at, Op::i32(truth.into()));
        };
        match (op, meaning(module, op)) {
            (_, Meaning::IsNull) if is_non_null => answer(false),
            (_, Meaning::IsNull) if matches!(body.code[at - 1], Op::RefNull(_)) => answer(true),
            (_, Meaning::Test(ty)) if is_a(ty) => answer(true),
            (_, Meaning::Cast(ty)) if is_a(ty) => {
                edits.replace(at, Op::Nop);
                continue;
            }
            (Op::BrOnNull(_), _) | (_, Meaning::AsNonNull) if is_non_null => {
                edits.replace(at, Op::Nop);
                continue;
            }
            (_, Meaning::AsNonNull) => {
                if let Some(user) = body.code.get(at + 1).and_then(|&user| checking_for_null(module, user)) {
                    edits.replace(at, Op::Nop);
                    edits.replace(at + 1, user);
                    top = None;
                } else {
                    top = top.map(|ty| ty.as_non_null());
                }
                continue;
            }
            (Op::BrOnNonNull(target), _) if is_non_null => edits.replace(at, Op::jump(target)),
            (Op::BrOnCast(target, _, to), _) if is_a(to) => edits.replace(at, Op::jump(target)),
            _ => {}
        }
        top = left;
    }
    let changed = edits.apply(&mut body.code);
    if changed {
        prune(module, body);
    }
    changed
}

fn meaning(module: &Module, op: Op) -> Meaning {
    if let Op::Opaque(id) = op { module.opaques[id].meaning } else { Meaning::Unknown }
}

/// The op that does the same as `user`, and traps if its last operand is null.
fn checking_for_null(module: &Module, user: Op) -> Option<Op> {
    match (user, meaning(module, user)) {
        (Op::Opaque(id), Meaning::Get) => module.get_that_may_trap(id).map(Op::Opaque),
        (_, Meaning::Cast(ty)) if !ty.is_nullable() => Some(user),
        (Op::CallRef(_) | Op::ReturnCallRef(_), _) => Some(user),
        _ => None,
    }
}
