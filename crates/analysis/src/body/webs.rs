//! Splits each local into webs: the writes and reads that pass one value along. Finds where each web is live.

use super::live_locals::{Backward, Landing, LiveLocals, Route};
use ir::{Id, Label, Local};
use petgraph::unionfind::UnionFind;
use std::ops::Range;

pub type Web = u32;
pub const NO_WEB: Web = Web::MAX;

/// The moment after a write, or the function's entry. Webs can share a local unless both are live at one of these.
pub type Point = u32;

pub struct Webs {
    /// Each op on a local, in order, with the web that it reads or writes. A write that nothing reads has none.
    pub mentions: Vec<(u32, Web)>,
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
    /// What is live at the start of each loop, and then at the landings of the scopes around the current point.
    waiting: Vec<(Local, Web)>,
    /// Each landing's part of `waiting`, and whether it starts a loop.
    landings: Vec<(Range<usize>, bool)>,
    /// Steps that remain. With none left, the walk runs out without doing anything.
    budget: usize,
}

/// Steps for each op, which keeps a body with very many live locals from taking quadratic time.
const BUDGET: usize = 128;

impl Webs {
    pub(super) fn of(route: &Route) -> Option<Webs> {
        let body = route.body;
        let mut builder = Builder {
            webs: Webs {
                mentions: Vec::with_capacity(body.code.len() / 2),
                at_entry: Vec::new(),
                lives: Vec::with_capacity(body.code.len() / 4),
                points: 0,
                sets: UnionFind::new_empty(),
            },
            slots: vec![Slot { web: NO_WEB, place: 0, life: usize::MAX }; body.locals.len()],
            live: Vec::new(),
            waiting: Vec::new(),
            landings: vec![(0..0, false); Landing::count(body)],
            budget: BUDGET * body.code.len().max(1024),
        };
        if route.loop_depth > 0 {
            builder.seed_loops(route)?;
        }
        route.walk(&mut builder);
        builder.webs.mentions.reverse();
        builder.webs.at_entry = builder.live.iter().map(|&local| (local, builder.slots[local].web)).collect();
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
    fn seed_loops(&mut self, route: &Route) -> Option<()> {
        let (live, scopes) = (LiveLocals::at_loops(route)?, &route.body.scopes);
        for landing in (0..scopes.len()).map(Label::new).filter(|&label| scopes[label].is_loop).map(Landing::of) {
            let start = self.waiting.len();
            self.waiting.extend(live.at(landing).map(|local| (local, self.webs.add())));
            self.landings[landing.0] = (start..self.waiting.len(), true);
            self.afford(self.waiting.len() - start).then_some(())?;
        }
        Some(())
    }

    fn afford(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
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
        self.webs.mentions.push((at as u32, self.slots[local].web));
    }

    fn write(&mut self, at: usize, local: Local) {
        let Slot { web, place, life } = self.slots[local];
        self.webs.mentions.push((at as u32, web));
        if web != NO_WEB {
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
        let (there, _) = self.landings[landing.0].clone();
        if self.afford(there.len()) {
            for index in there {
                let (local, web) = self.waiting[index];
                match self.slots[local].web {
                    NO_WEB => self.make_live(local, web),
                    here if here != web => _ = self.webs.sets.union(here, web),
                    _ => {}
                }
            }
        }
    }

    fn arrive(&mut self, landing: Landing) {
        // Of several `catch` arms, any may be entered.
        self.join(landing);
        let (start, is_loop) = (self.waiting.len(), self.landings[landing.0].1);
        if !is_loop && self.afford(self.live.len()) {
            self.waiting.extend(self.live.iter().map(|&local| (local, self.slots[local].web)));
            self.landings[landing.0].0 = start..self.waiting.len();
        }
    }

    fn leave(&mut self, landing: Landing) {
        let (there, _) = std::mem::take(&mut self.landings[landing.0]);
        if !there.is_empty() {
            self.waiting.truncate(there.start);
        }
    }
}
