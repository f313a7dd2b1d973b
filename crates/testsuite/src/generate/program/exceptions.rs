//! Throwing and catching, in the legacy form and with `try_table`.

use super::model::*;
use crate::chance::Chance;
use ir::*;

const EXNREF: ValType = ValType::Ref(RefType::EXNREF);

impl<'a> Function<'a> {
    fn tag(&mut self) -> &'a (TagId, Vec<Ty>) {
        &self.program.tags[self.rng.usize(..self.program.tags.len())]
    }

    /// Returns whether this program throws at all.
    pub fn throw(&mut self) -> bool {
        if self.program.exceptions == Exceptions::None {
            return false;
        }
        if !self.catching.is_empty() && self.rng.bool() {
            let caught = self.rng.pick(&self.catching);
            self.emit([Op::Rethrow(caught)]);
        } else {
            let (tag, payload) = self.tag();
            self.values(payload, 1);
            self.emit([Op::Throw(*tag)]);
        }
        true
    }

    pub fn try_catch(&mut self, results: &[Ty], depth: u32) {
        match self.program.exceptions {
            Exceptions::None => self.block(results, depth),
            Exceptions::Legacy => self.legacy_try(results, depth),
            Exceptions::Tables => self.try_table(results, depth),
        }
    }

    /// An arm that is likely to throw partway.
    fn risky_arm(&mut self, results: &[Ty], depth: u32) {
        self.statements(depth);
        if self.rng.bool() {
            self.call_statement(0);
        } else {
            self.condition(0);
            self.scope(Op::If, &[], &[], |this, _| _ = this.throw());
        }
        self.arm(results, depth);
    }

    fn legacy_try(&mut self, results: &[Ty], depth: u32) {
        let (outer, _) = self.targets[self.rng.usize(..self.targets.len())];
        self.scope(Op::Try, &[], results, |this, label| {
            this.risky_arm(results, depth);
            if this.rng.one_in(4) {
                return this.emit([Op::Delegate(label, outer)]);
            }
            this.catching.push(label);
            for _ in 0..this.rng.u8(..3) {
                let (tag, payload) = this.tag();
                this.emit([Op::Catch(label, Some(*tag))]);
                this.consume(payload);
                this.arm(results, depth.saturating_sub(1));
            }
            if !this.rng.one_in(3) {
                this.emit([Op::Catch(label, None)]);
                this.arm(results, depth);
            }
            this.catching.pop();
        });
    }

    fn try_table(&mut self, results: &[Ty], depth: u32) {
        let (tag, payload) = match self.tag() {
            _ if self.rng.one_in(3) => (None, &[][..]),
            (tag, payload) => (Some(*tag), &payload[..]),
        };
        let passes_ref = self.rng.one_in(3);
        let caught: Vec<_> = payload.iter().map(|&ty| ty.into()).chain(passes_ref.then_some(EXNREF)).collect();
        // What the first handler leaves may go to any scope that takes no values.
        let (outer, carried) = &self.targets[self.rng.usize(..self.targets.len())];
        let fallback =
            (carried.is_empty() && self.rng.bool()).then_some(Handler { tag: None, passes_ref: false, target: *outer });

        self.scope(Op::Block, &[], results, |this, done| {
            let landing = this.add_scope(&[], &caught);
            let handlers = HandlersId::new(this.body.handlers.len());
            this.body
                .handlers
                .push([Handler { tag, passes_ref, target: landing }].into_iter().chain(fallback).collect());
            this.emit([Op::Block(landing)]);
            this.scope(|label| Op::TryTable(label, handlers), &[], results, |this, _| this.risky_arm(results, depth));
            this.emit([Op::Br(done), Op::End(landing)]);

            let exception = passes_ref.then(|| this.body.add_local(EXNREF));
            this.emit(exception.map(Op::LocalSet));
            this.consume(payload);
            this.arm(results, depth);
            if let Some(exception) = exception.filter(|_| this.rng.bool()) {
                this.emit([Op::LocalGet(exception), Op::ThrowRef]);
            }
        });
    }
}
