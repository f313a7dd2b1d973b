//! Walks a body backwards along its control flow, for analyses of which values are still to be read.

use super::expression::may_throw;
use ir::{Body, Id, Kinds, Label, Local, Op};
use std::ops::Range;

/// A place that control can reach from elsewhere.
#[derive(Clone, Copy)]
pub struct Landing(pub usize);

impl Landing {
    pub fn count(body: &Body) -> usize {
        2 * body.scopes.len()
    }

    /// Where branches to `label` arrive.
    pub fn of(label: Label) -> Landing {
        Landing(2 * label.index())
    }

    /// The start of an `else` arm, or of any `catch` arm.
    fn other_arm(label: Label) -> Landing {
        Landing(2 * label.index() + 1)
    }
}

/// The state of an analysis at the current point, and at each landing.
pub trait Backward {
    fn read(&mut self, at: usize, local: Local);
    fn write(&mut self, at: usize, local: Local);
    fn clear(&mut self);
    /// Control may go from the current point to `landing`.
    fn join(&mut self, landing: Landing);
    /// The current point is `landing`. For a loop, this comes after the branches to it.
    fn arrive(&mut self, landing: Landing);
    /// No earlier op leads to `landing`.
    fn leave(&mut self, _landing: Landing) {}
}

pub fn walk_backward(body: &Body, analysis: &mut impl Backward) {
    Route::of(body).walk(analysis);
}

/// What several walks of one body share.
pub(super) struct Route<'a> {
    pub body: &'a Body,
    /// The ops that use a local or may send control elsewhere.
    steps: Vec<u32>,
    /// For each label, where an exception inside it may land. It is empty if the body catches nothing.
    catchers: Vec<Vec<Landing>>,
    /// How many loops lie around the innermost code.
    pub loop_depth: usize,
    pub outermost_loops: Vec<Range<usize>>,
}

impl<'a> Route<'a> {
    pub fn of(body: &'a Body) -> Route<'a> {
        let (mut catchers, mut loops, mut loop_depth) = (Vec::new(), Vec::new(), 0);
        let mut outermost_loops = Vec::new();
        for (at, op) in (Kinds::LOOP | Kinds::END | Kinds::TRY).find(&body.code) {
            match op {
                Op::Loop(label) => loops.push((label, at)),
                Op::End(label) => {
                    if let Some((_, start)) = loops.pop_if(|(innermost, _)| *innermost == label)
                        && loops.is_empty()
                    {
                        outermost_loops.push(start..at);
                    }
                }
                Op::Try(label) | Op::TryTable(label, _) => {
                    catchers.resize(body.scopes.len(), Vec::new());
                    catchers[label].extend(matches!(op, Op::Try(_)).then_some(Landing::other_arm(label)));
                    body.for_each_target(op, |target| catchers[label].push(Landing::of(target)));
                }
                _ => {}
            }
            loop_depth = loop_depth.max(loops.len());
        }
        let kinds = Kinds::LOCAL | Kinds::CONTROL | if catchers.is_empty() { Kinds::empty() } else { Kinds::CALL };
        let mut steps = Vec::with_capacity(body.code.len());
        kinds.find(&body.code).for_each(|(at, _)| steps.push(at as u32));
        Route { body, steps, catchers, loop_depth, outermost_loops }
    }

    pub fn walk(&self, analysis: &mut impl Backward) {
        let (body, code) = (self.body, &self.body.code[..]);
        let mut has_else = vec![false; body.scopes.len()];
        // The scopes around the current point that catch.
        let mut guards: Vec<Label> = Vec::new();
        for at in self.steps.iter().rev().map(|&at| at as usize) {
            let op = code[at];
            if let Some(local) = op.local() {
                if let Op::LocalGet(_) = op {
                    analysis.read(at, local)
                } else {
                    analysis.write(at, local)
                }
                continue;
            }
            match op {
                Op::End(label) | Op::Delegate(label, _) => {
                    if !body.scopes[label].is_loop {
                        analysis.arrive(Landing::of(label));
                    }
                    if self.catchers.get(label.index()).is_some_and(|landings| !landings.is_empty()) {
                        guards.push(label);
                    }
                }
                Op::Else(label) | Op::Catch(label, _) => {
                    has_else[label] = true;
                    analysis.arrive(Landing::other_arm(label));
                    analysis.clear();
                    analysis.join(Landing::of(label));
                }
                Op::Loop(label) => analysis.arrive(Landing::of(label)),
                Op::Block(label) | Op::If(label) | Op::Try(label) | Op::TryTable(label, _) => {
                    if matches!(op, Op::If(_)) {
                        analysis.join(if has_else[label] { Landing::other_arm(label) } else { Landing::of(label) });
                    }
                    guards.pop_if(|&mut guard| guard == label);
                    analysis.leave(Landing::other_arm(label));
                    analysis.leave(Landing::of(label));
                }
                Op::BrIf(target) => analysis.join(Landing::of(target)),
                _ => {
                    if op.is_terminator() {
                        analysis.clear();
                    }
                    if may_throw(op) {
                        guards.iter().flat_map(|&it| &self.catchers[it]).for_each(|&landing| analysis.join(landing));
                    } else {
                        body.for_each_target(op, |target| analysis.join(Landing::of(target)));
                    }
                }
            }
        }
    }
}

/// The locals that are live at each landing, as bit sets.
pub struct LiveLocals {
    current: Vec<u64>,
    landings: Vec<u64>,
    is_loop: Vec<bool>,
    loop_grew: bool,
}

/// Liveness crosses one loop's back edge in each walk. Deeper chains than this are not worth the time.
const MOST_WALKS: usize = 24;
const MOST_WORDS: usize = 1 << 22;

impl LiveLocals {
    /// Gives up on a body that would take too much time or memory.
    pub fn of(body: &Body) -> Option<LiveLocals> {
        let route = Route::of(body);
        LiveLocals::after(route.loop_depth + 1, &route)
    }

    /// Only the starts of loops are right. Each walk settles those of one more level, from the outermost in.
    pub(super) fn at_loops(route: &Route) -> Option<LiveLocals> {
        LiveLocals::after(route.loop_depth, route)
    }

    fn after(walks: usize, route: &Route) -> Option<LiveLocals> {
        let words = route.body.locals.len().div_ceil(64);
        let size = Some(words * Landing::count(route.body)).filter(|&size| size <= MOST_WORDS)?;
        let is_loop = route.body.scopes.iter().flat_map(|scope| [scope.is_loop, false]).collect();
        let mut live = LiveLocals { current: vec![0; words], landings: vec![0; size], is_loop, loop_grew: false };
        for walk in 1..=MOST_WALKS {
            live.clear();
            route.walk(&mut live);
            if !std::mem::take(&mut live.loop_grew) || walk == walks {
                return Some(live);
            }
        }
        None
    }

    pub fn at(&self, landing: Landing) -> impl Iterator<Item = Local> {
        let words = &self.landings[landing.0 * self.current.len()..][..self.current.len()];
        words.iter().enumerate().flat_map(|(index, &word)| set_bits(word).map(move |bit| Local::new(64 * index + bit)))
    }
}

pub fn set_bits(word: u64) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Backward for LiveLocals {
    fn read(&mut self, _: usize, local: Local) {
        self.current[local.index() / 64] |= 1 << (local.0 % 64);
    }

    fn write(&mut self, _: usize, local: Local) {
        self.current[local.index() / 64] &= !(1 << (local.0 % 64));
    }

    fn clear(&mut self) {
        self.current.fill(0);
    }

    fn join(&mut self, landing: Landing) {
        let there = &self.landings[landing.0 * self.current.len()..];
        self.current.iter_mut().zip(there).for_each(|(here, there)| *here |= there);
    }

    fn arrive(&mut self, landing: Landing) {
        let there = &mut self.landings[landing.0 * self.current.len()..];
        for (here, there) in self.current.iter().zip(there) {
            self.loop_grew |= self.is_loop[landing.0] && here & !*there != 0;
            *there |= here;
        }
    }
}
