//! The terms in which tails are found, priced and merged.

use analysis::body::expression::Context;
use analysis::body::shape::Shape;
use analysis::cost::Model;
use ir::{Label, Op, ValType};

/// The end of a path: a terminator, or the end of an arm that control falls through.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub end: usize,
    pub arm: usize,
    /// The terminator, or a jump that does the same as the fall.
    pub exit: Op,
}

/// The last ops before each of some sites, which are equal.
#[derive(Clone, Copy, Default)]
pub(super) struct Tail {
    pub length: usize,
    pub size: usize,
    /// How many values it takes from the stack.
    pub inputs: usize,
    /// How many scopes end in it and begin before it.
    pub depth: usize,
    /// Where the innermost scope that it branches out to has its first op.
    pub bound: usize,
}

pub(super) enum Placement {
    /// The sites are all the ways to the end of this scope, so the tail can follow that.
    After(Label),
    /// At the end of this arm, after a new block that the sites branch to.
    EndOf(usize),
}

pub(super) struct Merge {
    pub sites: Vec<Site>,
    pub tail: Tail,
    pub input: Option<ValType>,
    pub placement: Placement,
    pub gain: isize,
}

pub(super) struct Finder<'a> {
    pub cx: Context<'a>,
    pub shape: &'a Shape,
    pub model: Model,
}

impl Finder<'_> {
    pub fn start_of(&self, label: Label) -> usize {
        self.shape.arms[self.shape.spans[label].first_arm].start
    }

    pub fn resolved_exit(&self, site: &Site) -> Op {
        site.exit.jump_target().map_or(site.exit, |target| Op::jump(self.shape.resolve(self.cx.body, target)))
    }
}
