//! Groups the values of a body's locals into classes, each of which needs one local, and tracks which locals are free.
//!
//! A class is a web, or several that copies join and that are never live together.

use super::live_locals::{Route, set_bits};
use super::webs::{NO_WEB, Point, Webs};
use crate::flow::is_within;
use ir::{Body, Id, Local, Op, ValType};
use smallvec::SmallVec;
use std::ops::Range;

/// The most words that [`Occupancy`] may take.
const MOST_WORDS: usize = 1 << 22;

#[derive(Clone)]
pub struct Class {
    pub ty: ValType,
    /// The first op that names it.
    pub first: usize,
    /// The parameter whose value it holds.
    pub param: Option<Local>,
    /// Whether it needs a local's initial zero.
    starts_zero: bool,
    /// In order.
    life: SmallVec<[Range<Point>; 2]>,
}

pub struct Classes {
    /// In the order of their first mentions.
    pub list: Vec<Class>,
    /// Each op on a local, in order, with its class.
    mentions: Vec<(u32, u32)>,
    points: usize,
    loops: Vec<Range<usize>>,
}

impl Classes {
    /// Gives up on a body that would take too much time or memory.
    pub fn of(body: &Body, params: usize) -> Option<Classes> {
        let route = Route::of(body);
        let mut webs = Webs::of(&route)?;
        let points = webs.points as usize;
        if points * body.locals.len().min(4096).div_ceil(64) > MOST_WORDS {
            return None;
        }
        let mut by_web = one_for_each_web(&mut webs, params);
        join_copies(body, &mut webs, &mut by_web);

        let (mut list, mut numbers) = (Vec::with_capacity(by_web.len()), vec![NO_WEB; by_web.len()]);
        let mut mentions = std::mem::take(&mut webs.mentions);
        for (at, entry) in mentions.iter_mut().filter(|(_, web)| *web != NO_WEB) {
            let web = webs.find(*entry) as usize;
            if numbers[web] == NO_WEB {
                numbers[web] = list.len() as u32;
                let (class, first) = (&mut by_web[web], *at as usize);
                let ty = body.locals[body.code[first].local().expect("a mention is of a local")];
                list.push(Class { ty, first, life: std::mem::take(&mut class.life), ..*class });
            }
            *entry = numbers[web];
        }
        Some(Classes { list, mentions, points, loops: route.outermost_loops })
    }

    pub fn is_in_loop(&self, at: usize) -> bool {
        is_within(&self.loops, at)
    }

    /// Each op on a local, in order, with the place of its class in `list`. A write that nothing reads has none.
    #[inline]
    pub fn mentions(&self) -> impl Iterator<Item = (usize, Option<usize>)> + Clone {
        self.mentions.iter().map(|&(at, class)| (at as usize, (class != NO_WEB).then_some(class as usize)))
    }
}

fn one_for_each_web(webs: &mut Webs, params: usize) -> Vec<Class> {
    let blank = Class { ty: ValType::I32, first: 0, param: None, starts_zero: false, life: SmallVec::new() };
    let mut classes = vec![blank; webs.count()];
    for (web, points) in std::mem::take(&mut webs.lives).into_iter().filter(|(_, points)| !points.is_empty()) {
        let life = &mut classes[webs.find(web) as usize].life;
        match life.last_mut() {
            Some(last) if last.end == points.start => last.end = points.end,
            _ => life.push(points),
        }
    }
    for (local, web) in std::mem::take(&mut webs.at_entry) {
        let class = &mut classes[webs.find(web) as usize];
        if local.index() < params {
            class.param = Some(local);
        } else {
            class.starts_zero = true;
        }
    }
    classes
}

fn join_copies(body: &Body, webs: &mut Webs, classes: &mut [Class]) {
    let code = &body.code[..];
    for next in 1..webs.mentions.len() {
        let ((read, source), (write, target)) = (webs.mentions[next - 1], webs.mentions[next]);
        let (reading, writing) = (code[read as usize], code[write as usize]);
        let is_copy = (read + 1 == write) & !matches!(reading, Op::LocalSet(_)) & !matches!(writing, Op::LocalGet(_));
        let type_of = |op: Op| op.local().map(|local| body.locals[local]);
        if is_copy && source != NO_WEB && target != NO_WEB && type_of(reading) == type_of(writing) {
            let mut both = [source, target].map(|web| webs.find(web));
            both.sort_by_key(|&class| classes[class as usize].life.len());
            if let Ok([small, large]) = classes.get_disjoint_mut(both.map(|class| class as usize))
                && large.absorb(small)
            {
                let whole = webs.unite(both[0], both[1]);
                classes.swap(whole as usize, both[1] as usize);
            }
        }
    }
}

impl Class {
    /// Does nothing if the two are ever live together.
    fn absorb(&mut self, other: &Class) -> bool {
        let place =
            |life: &[Range<Point>], points: &Range<Point>| life.partition_point(|mine| mine.end <= points.start);
        let overlaps = |points| self.life.get(place(&self.life, points)).is_some_and(|mine| mine.start < points.end);
        if other.life.iter().any(overlaps) {
            return false;
        }
        for points in &other.life {
            self.life.insert(place(&self.life, points), points.clone());
        }
        self.param = self.param.or(other.param);
        self.starts_zero |= other.starts_zero;
        true
    }

    fn stretches(&self) -> impl Iterator<Item = Range<usize>> {
        self.life.iter().map(|points| points.start as usize..points.end as usize)
    }
}

/// A body's new locals, as they are given to its classes.
pub struct Occupancy {
    pub types: Vec<ValType>,
    /// Indexed by class.
    pub homes: Vec<Option<Local>>,
    params: usize,
    /// For each 64 locals, and each point, which of them are in use there.
    in_use: Vec<Vec<u64>>,
    points: usize,
}

impl Occupancy {
    /// Only the parameters have their homes.
    pub fn new(classes: &Classes, params: &[ValType]) -> Occupancy {
        let (homes, points) = (vec![None; classes.list.len()], classes.points);
        let mut occupancy =
            Occupancy { types: params.to_vec(), homes, params: params.len(), in_use: Vec::new(), points };
        for (number, class) in classes.list.iter().enumerate() {
            if let Some(param) = class.param {
                occupancy.assign(classes, number, param);
            }
        }
        occupancy
    }

    pub fn add(&mut self, ty: ValType) -> Local {
        self.types.push(ty);
        Local::new(self.types.len() - 1)
    }

    pub fn assign(&mut self, classes: &Classes, class: usize, home: Local) {
        self.homes[class] = Some(home);
        self.in_use.resize_with(self.types.len().div_ceil(64), || vec![0; self.points]);
        let in_use = &mut self.in_use[home.index() / 64];
        for points in classes.list[class].stretches() {
            for word in &mut in_use[points] {
                *word |= 1 << (home.0 % 64);
            }
        }
    }

    /// The locals that `class` could have, lowest first.
    pub fn free_for(&self, class: &Class) -> impl Iterator<Item = Local> {
        let taken = |word: usize| {
            let Some(in_use) = self.in_use.get(word) else { return 0 };
            class.stretches().fold(0, |all, points| in_use[points].iter().fold(all, |all, word| all | word))
        };
        let first = if class.starts_zero { self.params } else { 0 };
        let words = 0..self.types.len().div_ceil(64);
        let free = words.flat_map(move |word| set_bits(!taken(word)).map(move |bit| 64 * word + bit));
        let free = free.take_while(|&local| local < self.types.len());
        free.filter(move |&local| local >= first && self.types[local] == class.ty).map(Local::new)
    }

    /// Gives `body` the new locals, and removes the writes that nothing reads. Every class must have a home. Returns
    /// whether anything changed.
    pub fn install(self, classes: &Classes, body: &mut Body) -> bool {
        let mut changed = self.types != body.locals;
        body.locals = self.types;
        let code = &mut body.code[..];
        for (at, class) in classes.mentions() {
            let op = &mut code[at];
            let dead_write = if matches!(op, Op::LocalSet(_)) { Op::Drop } else { Op::Nop };
            let Some(local) = op.local_mut() else { continue };
            match class.and_then(|class| self.homes[class]) {
                Some(home) => changed |= std::mem::replace(local, home) != home,
                None => (*op, changed) = (dead_write, true),
            }
        }
        body.code.remove_nops();
        changed
    }
}
