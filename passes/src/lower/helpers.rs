//! What the lowering passes share.

use ir::{Body, Features, Func, FuncId, FuncType, Item, Module, Op};
use rustc_hash::FxHashMap;

/// A function that does what an op does.
pub(super) struct Helper {
    pub name: &'static str,
    pub signature: FuncType,
    pub body: Body,
}

/// Replaces each op for which `helper` gives a function by a call of that. Equal ops share one.
pub(super) fn call_helpers(module: &mut Module, helper: impl Fn(&Module, Op) -> Option<Helper>) -> bool {
    let mut funcs = FxHashMap::<Op, FuncId>::default();
    let mut helpers = Vec::new();
    for &op in module.bodies.iter().flat_map(|body| body.code.iter()) {
        if !funcs.contains_key(&op)
            && let Some(helper) = helper(module, op)
        {
            funcs.insert(op, FuncId((module.bodies.len() + helpers.len()) as u32));
            helpers.push(helper);
        }
    }
    let changed = module.edit_bodies(|_, _, body| body.code.replace_ops(|op| funcs.get(&op).copied().map(Op::Call)));
    for Helper { name, signature, body } in helpers {
        let ty = module.intern_type(signature);
        let func = module.add_func(Func::new(ty, None), body);
        if !module.names.is_empty() {
            module.names.insert(Item::Func(func), name.into());
        }
    }
    changed
}

/// Keeps later passes from using the feature, and later tools, which know it by `names` in `target_features`.
pub(super) fn give_up(module: &mut Module, feature: Features, names: &[&str]) {
    module.features.0.remove(feature);
    for section in module.customs.iter_mut().filter(|custom| custom.name == "target_features") {
        if let Some(rest) = without_features(&section.bytes, names) {
            section.bytes = rest;
        }
    }
}

/// The section is a count, and for each feature a sign and a name. Every number in it fits in one byte.
fn without_features(section: &[u8], names: &[&str]) -> Option<Vec<u8>> {
    let (&count, mut rest) = section.split_first().filter(|(count, _)| count.is_ascii())?;
    let mut kept = vec![0];
    for _ in 0..count {
        let length = rest.get(1).filter(|length| length.is_ascii())?;
        let entry = rest.split_off(..2 + usize::from(*length))?;
        if !names.iter().any(|name| name.as_bytes() == &entry[2..]) {
            kept[0] += 1;
            kept.extend(entry);
        }
    }
    Some(kept)
}
