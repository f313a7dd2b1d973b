//! Chooses between `if` and branches, whichever is shorter.
//!
//! ```text
//! block $a  c  br_if $a  X  end           c  eqz  if  X  end
//! c  if  X  br $outer  end  Y  end        c  if  X  else  Y  end  end
//! ```

use super::prune::prune;
use crate::settings::Settings;
use analysis::body::expression::{Context, NOT, is_boolean};
use analysis::body::shape::{Control, Shape};
use analysis::cost;
use ir::{BinOp, Body, Edits, FuncId, Label, Module, Op, Scope, Ty};

/// How many unused blocks may lie between a branch and the block that becomes an `if`.
const MOST_BLOCKS_PASSED: usize = 24;

struct Rewriter<'a> {
    module: &'a Module,
    body: &'a mut Body,
    shape: Shape,
    edits: Edits,
    /// The scopes whose arms no longer are what `shape` says.
    reshaped: Vec<bool>,
    /// For each block that now opens later, the position that it follows.
    opens_after: Vec<Option<usize>>,
    /// New `end`s and the positions that they precede, outermost first.
    ends: Vec<(usize, Label)>,
    /// The blocks whose branches go to an `if` inside them instead.
    aliases: Vec<(Label, Label)>,
}

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, settings: &Settings) -> bool {
    let mut shape = Shape::of(module, body);
    let controls = std::mem::take(&mut shape.controls);
    let (reshaped, opens_after) = (vec![false; body.scopes.len()], vec![None; body.scopes.len()]);
    let edits = Edits::default();
    let mut rewriter =
        Rewriter { module, body, shape, edits, reshaped, opens_after, ends: Vec::new(), aliases: Vec::new() };
    for &control in &controls {
        match rewriter.body.code[control.at] {
            Op::BrIf(target) => drop(rewriter.block_to_if(control, target)),
            Op::If(label) => {
                rewriter.reshaped[label] = rewriter.absorb_block(label)
                    || rewriter.add_else(control, label)
                    || rewriter.remove_else(label)
                    || (settings.trades_time_for_bytes() && rewriter.join_outer(control, label))
            }
            _ => {}
        }
    }
    let changed = rewriter.finish(&controls);
    if changed {
        prune(module, body);
    }
    changed
}

impl Rewriter<'_> {
    fn is_block(&self, label: Label) -> bool {
        label != Label::FUNCTION && self.body.code[self.shape.spans[label].open] == Op::Block(label)
    }

    /// The first branch to a block skips the rest of it, or of an arm that leads to the same place.
    fn block_to_if(&mut self, Control { at, mut arm }: Control, target: Label) -> Option<()> {
        let (shape, span) = (&self.shape, self.shape.spans[target]);
        let is_void = |label: Label| self.body.scopes[label].results == 0;
        if span.first_use != at || shape.heights[at] != 1 || !is_void(target) || !self.is_block(target) {
            return None;
        }
        let mut passed = Vec::new();
        let end = loop {
            let (label, end) = (shape.arms[arm].label, shape.arms[arm].end);
            let inner = &shape.spans[label];
            if label == target || (inner.exit == span.exit && is_void(label) && span.last_use < end) {
                let keeps_guard = shape.arms[arm].guard == shape.arms[span.first_arm].guard;
                break (keeps_guard && !self.reshaped[label] && !self.reshaped[target]).then_some(end)?;
            }
            let can_open_later = self.is_block(label) && inner.first_use > at && shape.heights[inner.open] == 0;
            if !can_open_later || passed.len() == MOST_BLOCKS_PASSED {
                return None;
            }
            passed.push(label);
            arm = shape.arms[arm].parent;
        };
        let host = shape.arms[arm].label;
        passed.into_iter().for_each(|label| self.opens_after[label] = Some(at));
        self.opens_after[target] = None;
        self.edits.replace(span.open, Op::Nop);
        self.edits.insert_before(at, NOT);
        self.edits.replace(at, Op::If(target));
        if host != target {
            self.edits.replace(span.close, Op::Nop);
            self.ends.push((end, target));
            self.reshaped[target] = true;
            self.pin(host, at);
        }
        Some(())
    }

    /// Keeps a block from opening after `at`, where a new scope begins that ends with it.
    fn pin(&mut self, label: Label, at: usize) {
        let first_use = &mut self.shape.spans[label].first_use;
        *first_use = at.min(*first_use);
    }

    /// An `if` that ends with a block and holds all its branches can stand in for it.
    fn absorb_block(&mut self, label: Label) -> bool {
        let span = self.shape.spans[label];
        let block = self.shape.resolve(self.body, label);
        let outer = self.shape.spans[block];
        let absorbs =
            self.is_block(block) && !self.reshaped[block] && span.open < outer.first_use && outer.last_use < span.close;
        if absorbs {
            self.aliases.push((block, label));
            self.reshaped[block] = true;
        }
        absorbs
    }

    /// An `if` that ends by skipping the rest of the arm around it takes that rest as its `else`.
    fn add_else(&mut self, Control { at, arm }: Control, label: Label) -> bool {
        let (span, arm) = (self.shape.spans[label], self.shape.arms[arm]);
        let (jump, outer) = (span.close - 1, self.body.scopes[arm.label]);
        let applies = matches!(self.body.code[jump], Op::Br(_))
            && self.shape.else_of(label).is_none()
            && span.uses == 0
            && !self.reshaped[arm.label]
            && outer.results <= 1
            && self.shape.heights[at] == 1
            && self.shape.heights[jump] == u32::from(outer.results)
            && self.shape.destination(self.body, jump) == self.shape.spans[arm.label].exit;
        if applies {
            self.body.scopes[label] = Scope { is_loop: false, ..outer };
            self.edits.replace(jump, Op::Nop);
            self.edits.replace(span.close, Op::Else(label));
            self.ends.push((arm.end, label));
            self.pin(arm.label, at);
        }
        applies
    }

    /// An arm that is only a jump becomes a `br_if`, and one that never ends needs no `else` after it.
    fn remove_else(&mut self, label: Label) -> bool {
        let span = self.shape.spans[label];
        let Some(middle) = self.shape.else_of(label) else { return false };
        let code = &self.body.code;
        let lone_jump = |arm: &[Op]| match *arm {
            [op] => op.jump_target().filter(|&to| to != label && self.body.scopes[to].branch_arity() == 0),
            _ => None,
        };
        if let Some(target) = lone_jump(&code[middle + 1..span.close])
            && (span.uses == 0 || cost::negation(code[span.open - 1]) < 0)
        {
            [NOT, Op::BrIf(target)].into_iter().for_each(|op| self.edits.insert_before(span.open, op));
            self.edits.replace(span.open, Op::Block(label));
            self.edits.remove(middle..span.close);
        } else if span.uses == 0 && code[middle - 1].is_terminator() && !self.would_add_else(label, middle - 1) {
            self.body.scopes[label] = Scope::VOID;
            self.edits.replace(middle, Op::End(label));
            self.edits.replace(span.close, Op::Nop);
        } else {
            return false;
        }
        true
    }

    /// An `if` that is all there is in another joins its condition to that one's.
    fn join_outer(&mut self, Control { at, arm }: Control, label: Label) -> bool {
        let (arm, code) = (self.shape.arms[arm], &self.body.code);
        let outer = self.shape.spans[arm.label];
        let applies = matches!(code[..arm.start], [.., first, Op::If(_)] if is_boolean(first))
            && is_boolean(code[at - 1])
            && self.shape.spans[label].close + 1 == outer.close
            && (self.shape.else_of(label), self.shape.else_of(arm.label), outer.uses) == (None, None, 0)
            && self.shape.heights[at] == 1
            && !self.reshaped[arm.label]
            && Context { module: self.module, body: self.body }.can_run_eagerly(&code[arm.start..at]);
        if applies {
            self.edits.replace(outer.open, Op::Nop);
            self.edits.insert_before(at, Op::Binary(Ty::I32, BinOp::And));
            self.edits.replace(outer.close, Op::Nop);
        }
        applies
    }

    fn would_add_else(&self, label: Label, jump: usize) -> bool {
        self.shape.destination(self.body, jump) == self.shape.spans[label].exit
    }

    fn finish(mut self, controls: &[Control]) -> bool {
        let mut renamed: Vec<_> = (0..self.body.scopes.len() as u32).map(Label).collect();
        self.aliases.iter().for_each(|&(block, alias)| renamed[block] = alias);
        let mut changed = false;
        for &Control { at, .. } in controls {
            changed |= self.body.forward_branch(at, &renamed);
            if let Op::Block(label) = self.body.code[at]
                && let Some(after) = self.opens_after[label]
            {
                self.edits.replace(at, Op::Nop);
                self.edits.insert_after(after, Op::Block(label));
            }
        }
        self.ends.iter().rev().for_each(|&(at, label)| self.edits.insert_before(at, Op::End(label)));
        self.edits.apply(&mut self.body.code) || changed
    }
}
