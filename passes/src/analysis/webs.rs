//! Splits each local into webs: the writes and reads that pass one value along. Finds which webs are live together.

use super::live_locals::{Backward, Landing, LiveLocals, walk_backward};
use ir::{Body, Id, Local, Op};

pub(crate) type Web = u32;
pub(crate) const NO_WEB: Web = Web::MAX;

pub(crate) struct Webs {
    /// For each op, the web that it reads or writes. A write that nothing reads has none.
    pub of_op: Vec<Web>,
    /// The local from which each web comes.
    pub locals: Vec<Local>,
    /// The webs that hold a parameter, or a local's initial zero.
    pub at_entry: Vec<Web>,
    /// Pairs that cannot share a local.
    pub conflicts: Vec<(Web, Web)>,
    /// Which webs have turned out to be one. Look every other field's webs up here.
    pub merged: DisjointSets,
}

#[derive(Default)]
pub(crate) struct DisjointSets(Vec<u32>);

impl DisjointSets {
    fn add(&mut self) -> u32 {
        self.0.push(self.0.len() as u32);
        self.0.len() as u32 - 1
    }

    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    /// The set is named after `kept`'s.
    pub fn union(&mut self, kept: u32, other: u32) {
        let other = self.find(other);
        self.0[other as usize] = self.find(kept);
    }
}

struct Builder<'a> {
    body: &'a Body,
    webs: Webs,
    /// For each local, its web if it is live, and its place in `live`.
    current: Vec<(Web, u32)>,
    live: Vec<Local>,
    landings: Vec<Vec<(Local, Web)>>,
    /// Steps that remain. With none left, the walk runs out without doing anything.
    budget: usize,
}

/// Steps for each op, which keeps a body with very many live locals from taking quadratic time.
const BUDGET: usize = 256;

impl Webs {
    pub fn of(body: &Body) -> Option<Webs> {
        let of_op = vec![NO_WEB; body.code.len()];
        let webs =
            Webs { of_op, locals: Vec::new(), at_entry: Vec::new(), conflicts: Vec::new(), merged: <_>::default() };
        let mut builder = Builder {
            body,
            webs,
            current: vec![(NO_WEB, 0); body.locals.len()],
            live: Vec::new(),
            landings: vec![Vec::new(); Landing::count(body)],
            budget: BUDGET * body.code.len().max(1024),
        };
        builder.seed_loops()?;
        walk_backward(body, &mut builder);
        builder.webs.at_entry = builder.live.iter().map(|&local| builder.current[local].0).collect();
        (builder.budget > 0).then_some(builder.webs)
    }

    fn add(&mut self, local: Local) -> Web {
        self.locals.push(local);
        self.merged.add()
    }
}

impl Builder<'_> {
    /// The walk meets the branches to a loop before the loop's start, so what is live there must be known already.
    fn seed_loops(&mut self) -> Option<()> {
        let is_loop = |op: &Op| if let Op::Loop(label) = *op { Some(Landing::of(label)) } else { None };
        let mut loops = self.body.code.iter().filter_map(is_loop).peekable();
        if loops.peek().is_some() {
            let live = LiveLocals::of(self.body)?;
            for landing in loops {
                self.landings[landing.0] = live.at(landing).map(|local| (local, self.webs.add(local))).collect();
                self.afford(self.landings[landing.0].len()).then_some(())?;
            }
        }
        Some(())
    }

    fn afford(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }

    fn make_live(&mut self, local: Local, web: Web) {
        self.current[local] = (web, self.live.len() as u32);
        self.live.push(local);
    }
}

impl Backward for Builder<'_> {
    fn read(&mut self, at: usize, local: Local) {
        if self.current[local].0 == NO_WEB {
            let web = self.webs.add(local);
            self.make_live(local, web);
        }
        self.webs.of_op[at] = self.current[local].0;
    }

    fn write(&mut self, at: usize, local: Local) {
        let (web, place) = std::mem::replace(&mut self.current[local], (NO_WEB, 0));
        if web == NO_WEB {
            return;
        }
        self.webs.of_op[at] = web;
        self.live.swap_remove(place as usize);
        if let Some(&moved) = self.live.get(place as usize) {
            self.current[moved].1 = place;
        }
        if self.afford(self.live.len()) {
            let (types, source) = (&self.body.locals, copied_local(&self.body.code, at));
            let rivals = self.live.iter().filter(|&&other| types[other] == types[local] && Some(other) != source);
            self.webs.conflicts.extend(rivals.map(|&other| (web, self.current[other].0)));
        }
    }

    fn clear(&mut self) {
        self.live.drain(..).for_each(|local| self.current[local.index()].0 = NO_WEB);
    }

    fn join(&mut self, landing: Landing) {
        if self.afford(self.landings[landing.0].len()) {
            for index in 0..self.landings[landing.0].len() {
                let (local, web) = self.landings[landing.0][index];
                match self.current[local].0 {
                    NO_WEB => self.make_live(local, web),
                    here if here != web => self.webs.merged.union(here, web),
                    _ => {}
                }
            }
        }
    }

    fn arrive(&mut self, landing: Landing) {
        // Of several `catch` arms, any may be entered.
        self.join(landing);
        if self.afford(self.live.len()) {
            self.landings[landing.0] = self.live.iter().map(|&local| (local, self.current[local].0)).collect();
        }
    }

    fn leave(&mut self, landing: Landing) {
        self.landings[landing.0] = Vec::new();
    }
}

/// The local whose value the write at `at` copies.
pub(crate) fn copied_local(code: &[Op], at: usize) -> Option<Local> {
    if let [.., Op::LocalGet(source) | Op::LocalTee(source)] = code[..at] { Some(source) } else { None }
}
