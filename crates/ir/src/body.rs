//! A function's locals, scopes and code.

use crate::*;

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
    /// One bit for each pass that has nothing more to do here. Whoever changes the body clears them.
    pub settled: u32,
}

/// The type of a block, loop, `if` or `try`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    pub ty: BlockType,
    pub params: u16,
    pub results: u16,
    pub is_loop: bool,
}

impl Scope {
    pub const VOID: Scope = Scope { ty: BlockType::Empty, params: 0, results: 0, is_loop: false };

    pub fn yielding(ty: ValType) -> Scope {
        Scope { ty: BlockType::Type(ty), results: 1, ..Scope::VOID }
    }

    /// How many values a branch to this scope carries.
    #[inline]
    pub fn branch_arity(self) -> usize {
        usize::from(if self.is_loop { self.params } else { self.results })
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
