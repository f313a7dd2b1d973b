//! Splits each local into webs: the writes and reads that pass one value along. Finds where each web is live.

use super::live_locals::{Backward, Catchers, Landing, LiveLocals, catchers, walk};
use ir::{Body, Id, Label, Local};
use petgraph::unionfind::UnionFind;
use std::ops::Range;

pub type Web = u32;
pub const NO_WEB: Web = Web::MAX;

/// The moment after a write, or the function's entry. Webs can share a local unless both are live at one of these.
pub type Point = u32;

pub struct Webs {
    /// For each op, the web that it reads or writes. A write that nothing reads has none.
    pub of_op: Vec<Web>,
    /// The webs that hold a parameter, or a local's initial zero.
    pub at_entry: Vec<(Local, Web)>,
    /// In order for each web.
    pub lives: Vec<(Web, Range<Point>)>,
    pub points: Point,
    /// Which webs have turned out to be one. Look every other field's webs up with `find`.
    sets: UnionFind<Web>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// The local's web if it is live, and then its place in `live` and its entry in `lives`.
    web: Web,
    place: u32,
    life: usize,
}

struct Builder {
    webs: Webs,
    slots: Vec<Slot>,
    live: Vec<Local>,
    landings: Vec<Vec<(Local, Web)>>,
    /// Steps that remain. With none left, the walk runs out without doing anything.
    budget: usize,
}

/// Steps for each op, which keeps a body with very many live locals from taking quadratic time.
const BUDGET: usize = 128;

impl Webs {
    pub fn of(body: &Body) -> Option<Webs> {
        let mut builder = Builder {
            webs: Webs {
                of_op: vec![NO_WEB; body.code.len()],
                at_entry: Vec::new(),
                lives: Vec::new(),
                points: 0,
                sets: UnionFind::new_empty(),
            },
            slots: vec![Slot { web: NO_WEB, place: 0, life: usize::MAX }; body.locals.len()],
            live: Vec::new(),
            landings: vec![Vec::new(); Landing::count(body)],
            budget: BUDGET * body.code.len().max(1024),
        };
        let catchers = catchers(body);
        builder.seed_loops(body, &catchers)?;
        walk(body, &catchers, &mut builder);
        builder.webs.at_entry = builder.live_webs();
        builder.webs.points += 1;
        builder.clear();
        (builder.budget > 0).then_some(builder.webs)
    }

    pub fn count(&self) -> usize {
        self.sets.len()
    }

    fn add(&mut self) -> Web {
        self.sets.new_set()
    }

    #[inline]
    pub fn find(&mut self, web: Web) -> Web {
        self.sets.find_mut(web)
    }

    /// Returns the web that stands for both.
    pub fn unite(&mut self, first: Web, second: Web) -> Web {
        self.sets.union(first, second);
        self.find(first)
    }
}

impl Builder {
    /// The walk meets the branches to a loop before the loop's start, so what is live there must be known already.
    fn seed_loops(&mut self, body: &Body, catchers: &Catchers) -> Option<()> {
        let mut loops = (0..body.scopes.len()).map(Label::new).filter(|&label| body.scopes[label].is_loop).peekable();
        if loops.peek().is_none() {
            return Some(());
        }
        let live = LiveLocals::with(body, catchers)?;
        for landing in loops.map(Landing::of) {
            self.landings[landing.0] = live.at(landing).map(|local| (local, self.webs.add())).collect();
            if !self.afford(self.landings[landing.0].len()) {
                return None;
            }
        }
        Some(())
    }

    fn afford(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }

    fn live_webs(&self) -> Vec<(Local, Web)> {
        self.live.iter().map(|&local| (local, self.slots[local].web)).collect()
    }

    #[inline]
    fn make_live(&mut self, local: Local, web: Web) {
        let (slot, now) = (&mut self.slots[local], self.webs.points);
        if self.webs.lives.get(slot.life).is_none_or(|(last, points)| *last != web || points.end != now) {
            slot.life = self.webs.lives.len();
            self.webs.lives.push((web, now..now));
        }
        (slot.web, slot.place) = (web, self.live.len() as u32);
        self.live.push(local);
    }
}

impl Backward for Builder {
    fn read(&mut self, at: usize, local: Local) {
        if self.slots[local].web == NO_WEB {
            let web = self.webs.add();
            self.make_live(local, web);
        }
        self.webs.of_op[at] = self.slots[local].web;
    }

    fn write(&mut self, at: usize, local: Local) {
        let Slot { web, place, life } = self.slots[local];
        if web != NO_WEB {
            self.webs.of_op[at] = web;
            self.webs.points += 1;
            self.webs.lives[life].1.end = self.webs.points;
            self.slots[local].web = NO_WEB;
            self.live.swap_remove(place as usize);
            if let Some(&moved) = self.live.get(place as usize) {
                self.slots[moved].place = place;
            }
            self.afford(self.live.len() / 8);
        }
    }

    fn clear(&mut self) {
        for local in self.live.drain(..) {
            self.slots[local].web = NO_WEB;
            self.webs.lives[self.slots[local].life].1.end = self.webs.points;
        }
    }

    fn join(&mut self, landing: Landing) {
        let there = std::mem::take(&mut self.landings[landing.0]);
        if self.afford(there.len()) {
            for &(local, web) in &there {
                match self.slots[local].web {
                    NO_WEB => self.make_live(local, web),
                    here if here != web => drop(self.webs.unite(here, web)),
                    _ => {}
                }
            }
        }
        self.landings[landing.0] = there;
    }

    fn arrive(&mut self, landing: Landing) {
        // Of several `catch` arms, any may be entered.
        self.join(landing);
        if self.afford(self.live.len()) {
            self.landings[landing.0] = self.live_webs();
        }
    }

    fn leave(&mut self, landing: Landing) {
        self.landings[landing.0] = Vec::new();
    }
}
