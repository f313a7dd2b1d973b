//! Checks a module between passes: the rules of the IR, which no validator sees, and then those of WebAssembly.

use crate::body::Body;
use crate::ids::{FuncId, Id, Item, ItemMap, Label};
use crate::module::Module;
use crate::op::Op;
use crate::read::validate;
use crate::write::{WriteOptions, write};

/// A rule that a module breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}")]
pub struct Violation {
    /// Whose body breaks it, if one does.
    pub func: Option<FuncId>,
    pub rule: String,
}

/// Takes about as long as writing and validating the module.
pub fn verify(module: &Module) -> Result<(), Violation> {
    for func in module.defined_funcs() {
        verify_body(module, func).map_err(|rule| Violation { func: Some(func), rule })?;
    }
    verify_uses(module)?;
    let encoded = write(module, WriteOptions::default());
    validate(&encoded.bytes).map_err(|error| {
        let culprit = encoded.funcs.iter().find(|func| func.range.contains(&(error.offset() as usize)));
        Violation { func: culprit.map(|func| func.id), rule: error.message().into() }
    })
}

/// The writer would give a removed item the index 0, which may well be valid.
fn verify_uses(module: &Module) -> Result<(), Violation> {
    let mut exists = ItemMap::<bool>::default();
    for item in module.items() {
        exists[item] = true;
    }
    let violation = |func, item: Item| Violation { func, rule: format!("{item:?} is used, but has been removed") };
    let mut roots = module.exports.iter().map(|export| export.item).chain(module.start.map(Item::Func));
    if let Some(missing) = roots.find(|&item| !exists[item]) {
        return Err(violation(None, missing));
    }
    for user in module.items() {
        let mut missing = None;
        module.for_each_use(user, &mut |used| {
            if !exists[used] {
                missing = Some(used);
            }
        });
        if let Some(missing) = missing {
            return Err(violation(if let Item::Func(func) = user { Some(func) } else { None }, missing));
        }
    }
    Ok(())
}

fn verify_body(module: &Module, func: FuncId) -> Result<(), String> {
    let (body, signature) = (&module.bodies[func], module.signature_of(func));
    if !body.locals.starts_with(signature.params()) {
        return Err("the first locals are not the parameters".into());
    }
    if body.scopes.first().is_none_or(|scope| usize::from(scope.results) != signature.results().len()) {
        return Err("the function's scope does not have its results".into());
    }
    let mut nesting = Nesting::new(body);
    for (at, &op) in body.code.iter().enumerate() {
        let follows_terminator = at > 0 && body.code[at - 1].is_terminator();
        let outcome = match op {
            Op::Nop => Err("an edit left this hole"),
            _ if follows_terminator && !op.ends_arm() => Err("it follows a terminator"),
            _ if op.local().is_some_and(|local| local.index() >= body.locals.len()) => Err("there is no such local"),
            _ if module.link.is_none() && module.symbol_of(op).is_some() => Err("it has a symbol, and no link facts"),
            Op::Const(ty, bits) if ty.wrap(bits) != bits => Err("its bits are not sign-extended"),
            _ => nesting.step(op),
        };
        outcome.map_err(|rule| format!("op {at}, {op:?}: {rule}"))?;
    }
    if nesting.open.is_empty() { Ok(()) } else { Err("a scope has no end".into()) }
}

struct Nesting<'a> {
    body: &'a Body,
    /// Outermost first.
    open: Vec<Label>,
    is_open: Vec<bool>,
    was_opened: Vec<bool>,
    has_user: Vec<bool>,
}

impl<'a> Nesting<'a> {
    fn new(body: &'a Body) -> Nesting<'a> {
        let mut is_open = vec![false; body.scopes.len()];
        is_open[Label::FUNCTION] = true;
        let has_user = vec![false; body.jump_tables.len()];
        Nesting { body, open: Vec::new(), was_opened: is_open.clone(), is_open, has_user }
    }

    fn step(&mut self, op: Op) -> Result<(), &'static str> {
        if op.divides().or(op.closes()).is_some_and(|label| self.open.last() != Some(&label)) {
            return Err("its scope is not the innermost");
        }
        if let Some(label) = op.closes() {
            self.open.pop();
            self.is_open[label] = false;
        }
        if let Op::BrTable(table) = op
            && std::mem::replace(&mut self.has_user[table], true)
        {
            return Err("another op has the same jump table");
        }
        let mut targets_are_open = true;
        self.body.for_each_target(op, |target| targets_are_open &= self.is_open[target]);
        if !targets_are_open {
            return Err("it is outside the scope that it targets");
        }
        if let Some(label) = op.opens() {
            if std::mem::replace(&mut self.was_opened[label], true) {
                return Err("another scope has the same label");
            }
            if self.body.scopes[label].is_loop != matches!(op, Op::Loop(_)) {
                return Err("it and its scope disagree on being a loop");
            }
            self.open.push(label);
            self.is_open[label] = true;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Func, FuncType, Local, Scope};

    fn broken_rule(code: &[Op]) -> Option<String> {
        let (mut module, signature) = (Module::default(), FuncType::new([], []));
        let mut body = Body::new(&signature);
        body.add_scope(Scope::VOID);
        body.code.extend(code.iter().copied());
        let ty = module.intern_type(signature);
        module.add_func(Func::new(ty, None), body);
        verify(&module).err().map(|violation| violation.rule)
    }

    #[test]
    fn each_rule_is_checked() {
        let (block, end, branch) = (Op::Block(Label(1)), Op::End(Label(1)), Op::Br(Label(1)));
        assert_eq!(broken_rule(&[block, branch, end]), None);
        for (code, rule) in [
            (&[Op::Nop][..], "hole"),
            (&[Op::Return, Op::Return], "follows a terminator"),
            (&[block, end, branch], "outside the scope"),
            (&[block, end, block, end], "same label"),
            (&[Op::Loop(Label(1)), end], "loop"),
            (&[block], "no end"),
            (&[Op::LocalGet(Local(0))], "no such local"),
            (&[Op::Call(FuncId(1))], "removed"),
            (&[Op::Drop], "type mismatch"),
        ] {
            assert!(broken_rule(code).is_some_and(|broken| broken.contains(rule)), "{code:?}");
        }
    }
}
