//! What held on every path that was explored, and the body that is left if it always does.

use super::value::Value;
use ir::*;
use rustc_hash::FxHashMap;

pub(super) struct Observed {
    /// What each op that has run gives. For `if` and `br_if`, whether the condition holds.
    results: Vec<Option<Value>>,
    /// The targets that each `br_table` has chosen.
    targets: FxHashMap<JumpTableId, Vec<Label>>,
}

impl Observed {
    pub fn new(body: &Body) -> Observed {
        Observed { results: vec![None; body.code.len()], targets: FxHashMap::default() }
    }

    pub fn result(&mut self, at: usize, value: Value) {
        self.results[at] = Some(self.results[at].map_or(value, |known| known.join(value)));
    }

    pub fn target(&mut self, table: JumpTableId, label: Label) {
        let known = self.targets.entry(table).or_default();
        known.extend((!known.contains(&label)).then_some(label));
    }

    /// There is none if no branch is decided. Locals and loads that always gave one number become constants too.
    pub fn narrowed(self, old: &Body) -> Option<Body> {
        let (mut body, mut edits, mut is_narrower) = (old.clone(), Edits::default(), false);
        for (at, (&op, result)) in old.code.iter().zip(self.results).enumerate() {
            let Some(Value::Number(bits)) = result else { continue };
            match op {
                Op::If(_) | Op::BrIf(_) => {
                    is_narrower |= !matches!(old.code[at - 1], Op::Const(..));
                    [Op::Drop, Op::Const(Ty::I32, bits)].into_iter().for_each(|op| edits.insert_before(at, op));
                }
                Op::LocalGet(local) if body.locals[local] == ValType::I32 => {
                    edits.replace(at, Op::Const(Ty::I32, bits))
                }
                Op::Load(access, _) => {
                    edits.replace(at, Op::Drop);
                    edits.insert_after(at, Op::Const(access.ty, bits));
                }
                _ => {}
            }
        }
        for (table, chosen) in self.targets {
            for target in body.jump_tables[table].iter_mut().filter(|target| !chosen.contains(target)) {
                (*target, is_narrower) = (chosen[0], true);
            }
        }
        edits.apply(&mut body.code);
        is_narrower.then_some(Body { settled: Default::default(), ..body })
    }
}
