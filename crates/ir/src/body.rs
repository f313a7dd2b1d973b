//! A function's locals, scopes and code.

use crate::code::Code;
use crate::ids::{HandlersId, Id, JumpTableId, Label, Local, TagId};
use crate::op::Op;
use wasmparser::{BlockType, FuncType, ValType};

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The parameters, then the locals. They are written in this order, so it decides their encoding.
    pub locals: Vec<ValType>,
    pub code: Code,
    /// Indexed by [`Label`]. Like the two lists below, it may hold entries that the code no longer uses.
    pub scopes: Vec<Scope>,
    /// The last target of each is the default. Each belongs to one op.
    pub jump_tables: Vec<Vec<Label>>,
    pub handlers: Vec<Vec<Handler>>,
}

/// The type of a block, loop, `if` or `try`. It has no parameters: the reader passes those through locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    pub ty: BlockType,
    pub results: u16,
    pub is_loop: bool,
}

impl Scope {
    pub const VOID: Scope = Scope { ty: BlockType::Empty, results: 0, is_loop: false };

    pub fn yielding(ty: ValType) -> Scope {
        Scope { ty: BlockType::Type(ty), results: 1, ..Scope::VOID }
    }

    /// How many values a branch to this scope carries.
    #[inline]
    pub fn branch_arity(self) -> usize {
        if self.is_loop { 0 } else { self.results.into() }
    }
}

/// A catch clause of a `try_table`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handler {
    /// Without a tag, it catches all.
    pub tag: Option<TagId>,
    pub passes_ref: bool,
    pub target: Label,
}

impl Body {
    /// An empty body for a function of this signature.
    pub fn new(signature: &FuncType) -> Body {
        let mut body = Body { locals: signature.params().to_vec(), scopes: vec![Scope::VOID], ..Body::default() };
        body.set_results(signature.results());
        body
    }

    /// With several results, the function's scope has their count but no block type.
    pub fn set_results(&mut self, results: &[ValType]) {
        self.scopes[Label::FUNCTION] = match *results {
            [ty] => Scope::yielding(ty),
            _ => Scope { results: results.len() as u16, ..Scope::VOID },
        };
    }

    /// Runs `edit`, which says whether it changed anything. Passes then need not look again at a body that stays.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Body) -> bool) -> bool {
        let (mut settled, length) = (self.code.settled(), self.code.len());
        let changed = edit(self);
        if changed {
            settled.note_change(length, self.code.len());
        }
        self.code.settle(settled);
        changed
    }

    /// Like [`Body::edit`], and records that the function pass of this number has seen the body.
    pub fn edit_as(&mut self, pass: usize, edit: impl FnOnce(&mut Body) -> bool) -> bool {
        let mut settled = self.code.settled();
        settled.note_pass(pass);
        self.code.settle(settled);
        self.edit(edit)
    }

    pub fn add_local(&mut self, ty: ValType) -> Local {
        self.locals.push(ty);
        Local::new(self.locals.len() - 1)
    }

    pub fn add_scope(&mut self, scope: Scope) -> Label {
        self.scopes.push(scope);
        Label::new(self.scopes.len() - 1)
    }

    pub fn add_jump_table(&mut self, targets: Vec<Label>) -> JumpTableId {
        self.jump_tables.push(targets);
        JumpTableId::new(self.jump_tables.len() - 1)
    }

    /// Where a `br_table` goes for this index.
    pub fn case(&self, table: JumpTableId, index: u32) -> Label {
        let targets = &self.jump_tables[table];
        targets[(index as usize).min(targets.len() - 1)]
    }

    /// Makes `op`, which is next in `source`, fit for this body. `labels` maps the labels of the scopes open so far.
    #[inline]
    pub fn adopt(&mut self, source: &Body, labels: &mut [Label], mut op: Op) -> Op {
        if !op.is_control() {
            return op;
        }
        if let Some(label) = op.opens() {
            labels[label] = self.add_scope(source.scopes[label]);
        }
        op.scope_mut().into_iter().for_each(|label| *label = labels[*label]);
        op.target_mut().into_iter().for_each(|label| *label = labels[*label]);
        match &mut op {
            Op::BrTable(table) => {
                *table = self.add_jump_table(source.jump_tables[*table].iter().map(|&to| labels[to]).collect())
            }
            Op::TryTable(_, id) => {
                let adopted = |handler: &Handler| Handler { target: labels[handler.target], ..*handler };
                self.handlers.push(source.handlers[*id].iter().map(adopted).collect());
                *id = HandlersId::new(self.handlers.len() - 1);
            }
            _ => {}
        }
        op
    }

    /// Numbers the scopes, jump tables and handlers in order, and forgets the unused ones. Equal code is then equal.
    pub fn compact(&mut self) {
        let mut source = std::mem::take(self);
        let mut labels = vec![Label::FUNCTION; source.scopes.len()];
        let mut code = std::mem::take(&mut source.code);
        self.scopes.push(source.scopes[Label::FUNCTION]);
        code.iter_mut().for_each(|op| *op = self.adopt(&source, &mut labels, *op));
        (self.code, self.locals) = (code, source.locals);
    }

    /// Maps the label that each branch, handler, `rethrow` and `delegate` refers to.
    pub fn retarget(&mut self, map: impl Fn(Label) -> Label) {
        let in_code = self.code.iter_mut().filter_map(Op::target_mut);
        let in_handlers = self.handlers.iter_mut().flatten().map(|handler| &mut handler.target);
        in_code.chain(self.jump_tables.iter_mut().flatten()).chain(in_handlers).for_each(|label| *label = map(*label));
    }

    /// If the op at `at` is a `br`, `br_if` or `br_table`, sends it to its targets' entries in `onward`. Returns
    /// whether any differed.
    #[inline]
    pub fn forward_branch(&mut self, at: usize, onward: &[Label]) -> bool {
        let targets = match &mut self.code[at] {
            Op::Br(target) | Op::BrIf(target) => std::slice::from_mut(target),
            Op::BrTable(table) => &mut self.jump_tables[*table],
            _ => return false,
        };
        let changed = targets.iter().any(|&target| onward[target] != target);
        targets.iter_mut().for_each(|target| *target = onward[*target]);
        changed
    }

    /// Keeps the locals of `order`, in that order.
    pub fn reorder_locals(&mut self, order: &[Local]) {
        let mut renamed = vec![Local(0); self.locals.len()];
        order.iter().enumerate().for_each(|(place, &local)| renamed[local] = Local::new(place));
        self.code.iter_mut().filter_map(Op::local_mut).for_each(|local| *local = renamed[*local]);
        self.locals = order.iter().map(|&local| self.locals[local]).collect();
    }

    /// Visits each label that `op` refers to, other than the one that it opens, divides or closes.
    #[inline]
    pub fn for_each_target(&self, mut op: Op, mut visit: impl FnMut(Label)) {
        match op {
            Op::BrTable(table) => self.jump_tables[table].iter().copied().for_each(visit),
            Op::TryTable(_, handlers) => self.handlers[handlers].iter().for_each(|handler| visit(handler.target)),
            _ => op.target_mut().into_iter().for_each(|label| visit(*label)),
        }
    }
}
