//! Lowers both kinds of exception handling to branches.
//!
//! A throw sets a global and branches to the innermost handler, and every call is followed by a test of that global.
//!
//! ```text
//! try $l BODY catch $t ARM end   =>   block $l
//!                                       block $handler BODY br $l end
//!                                       if (caught $t) ARM br $l end
//!                                       br $outer_handler
//!                                     end
//! ```

use super::layout::{Request, lowered};
use super::rewriter::{Rewriter, Try};
use ir::*;

impl<'a> Rewriter<'a> {
    pub(super) fn begin_function(&mut self) {
        if self.shared.has_exceptions {
            self.open_handler(Label::FUNCTION);
        }
    }

    /// An exception that leaves the function returns from it, with results that nobody reads.
    pub(super) fn end_function(&mut self) {
        if let Some((handler, _)) = self.handlers.active.pop() {
            self.emit([Op::Return, Op::End(handler)]);
            for &ty in self.shared.module.signature_of(self.func).results() {
                let blank = self.out.add_local(lowered(ty));
                self.emit([Op::LocalGet(blank)]);
            }
        }
    }

    pub(super) fn pass_on_exception(&mut self) {
        if let Some(&(handler, _)) = self.handlers.active.last() {
            self.emit([Op::GlobalGet(self.shared.layout.thrown), Op::BrIf(handler)]);
        }
    }

    pub(super) fn control(&mut self, at: u32, op: Op) {
        if !self.shared.has_exceptions {
            return self.emit([op]);
        }
        self.handlers.positions.extend(op.opens().map(|label| (label, at + 1)));
        match op {
            Op::Try(label) => self.open_try(label, None),
            Op::TryTable(label, clauses) => self.open_try(label, Some(clauses)),
            Op::Catch(label, tag) => {
                self.close_arm(label);
                let arm = self.open_catch(label, tag);
                self.handlers.tries.entry(label).and_modify(|open| open.arm = Some(arm));
            }
            Op::End(label) if self.handlers.tries.contains_key(&label) => {
                self.close_arm(label);
                let clauses = self.handlers.tries[&label].clauses.map(|clauses| &self.source.handlers[clauses]);
                for clause in clauses.into_iter().flatten() {
                    let arm = self.open_catch(label, clause.tag);
                    self.reload(clause.passes_ref.then_some(self.handlers.tries[&label].caught).as_slice());
                    self.emit([Op::Br(clause.target), Op::End(arm)]);
                }
                self.unwind(at);
                self.emit([op]);
            }
            Op::Delegate(label, target) => {
                self.close_arm(label);
                self.unwind(self.position(target));
                self.emit([Op::End(label)]);
            }
            Op::Throw(tag) => {
                self.ask(Request::Op(at), self.payload(tag), &[ValType::I32]);
                self.throw();
            }
            Op::ThrowRef => {
                self.trap_if_null();
                self.throw();
            }
            Op::Rethrow(label) => {
                self.reload(&[self.handlers.tries[&label].caught]);
                self.throw();
            }
            _ => self.emit([op]),
        }
    }

    fn throw(&mut self) {
        self.emit([Op::GlobalSet(self.shared.layout.thrown)]);
        self.unwind(u32::MAX);
    }

    fn position(&self, label: Label) -> u32 {
        self.handlers.positions.get(&label).copied().unwrap_or(0)
    }

    /// Branches to the innermost handler whose `try` opened at or before `position`.
    fn unwind(&mut self, position: u32) {
        let outside = self.handlers.active.partition_point(|&(_, opened)| opened <= position);
        self.emit([Op::Br(self.handlers.active[outside - 1].0)]);
    }

    fn open_handler(&mut self, owner: Label) {
        let handler = self.out.add_scope(Scope::VOID);
        self.handlers.active.push((handler, self.position(owner)));
        self.emit([Op::Block(handler)]);
    }

    fn open_try(&mut self, label: Label, clauses: Option<HandlersId>) {
        self.emit([Op::Block(label)]);
        let params = match self.source.scopes[label].ty {
            BlockType::FuncType(ty) => self.spill(self.shared.module.signature(TypeId(ty)).params()),
            _ => Vec::new(),
        };
        self.open_handler(label);
        self.reload(&params);
        self.handlers.tries.insert(label, Try { clauses, caught: self.out.add_local(ValType::I32), arm: None });
    }

    /// Ends the body of a `try`, or one of its arms.
    fn close_arm(&mut self, label: Label) {
        let block = self.handlers.tries[&label].arm.or_else(|| self.handlers.active.pop().map(|(handler, _)| handler));
        self.emit([Op::Br(label)]);
        self.out.code.extend(block.map(Op::End));
    }

    /// Opens an `if` that is entered, with the payload, when `tag` catches the exception in flight.
    fn open_catch(&mut self, label: Label, tag: Option<TagId>) -> Label {
        let (layout, arm) = (self.shared.layout, self.out.add_scope(Scope::VOID));
        self.emit([Op::GlobalGet(layout.thrown)]);
        if let Some(tag) = tag {
            self.ask(Request::Catch(tag.0), &[ValType::I32], &[ValType::I32]);
        }
        self.emit([Op::If(arm), Op::GlobalGet(layout.thrown), Op::LocalSet(self.handlers.tries[&label].caught)]);
        self.emit([Op::i32(0), Op::GlobalSet(layout.thrown)]);
        let payload = tag.map_or(&[][..], |tag| self.payload(tag));
        self.out.code.extend(payload.iter().map(|&ty| Op::Call(layout.take(ty))));
        arm
    }

    fn payload(&self, tag: TagId) -> &'a [ValType] {
        self.shared.module.signature(self.shared.module.tags[tag].ty).params()
    }
}
