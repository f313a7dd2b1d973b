//! Groups the values of a body's locals into classes, each of which needs one local, and tracks which locals are free.
//!
//! A class is a web, or several that copies join and that are never live together.

use super::live_locals::set_bits;
use super::webs::{NO_WEB, Point, Webs};
use ir::{Body, Id, Local, Op, ValType};
use smallvec::SmallVec;
use std::ops::Range;

/// The most words that [`Occupancy`] may take.
const MOST_WORDS: usize = 1 << 22;

#[derive(Clone)]
pub struct Class {
    pub ty: ValType,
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
    of_op: Vec<u32>,
    points: usize,
}

impl Classes {
    /// Gives up on a body that would take too much time or memory.
    pub fn of(body: &Body, params: usize) -> Option<Classes> {
        let mut webs = Webs::of(body)?;
        let points = webs.points as usize;
        if points * body.locals.len().min(4096).div_ceil(64) > MOST_WORDS {
            return None;
        }
        let mut by_web = one_for_each_web(&mut webs, params);
        join_copies(body, &mut webs, &mut by_web);

        let (mut list, mut numbers) = (Vec::new(), vec![NO_WEB; by_web.len()]);
        let mut of_op = std::mem::take(&mut webs.of_op);
        for (op, entry) in body.code.iter().zip(&mut of_op) {
            let Some(local) = op.local().filter(|_| *entry != NO_WEB) else { continue };
            let web = webs.find(*entry) as usize;
            if numbers[web] == NO_WEB {
                numbers[web] = list.len() as u32;
                let class = &mut by_web[web];
                list.push(Class { ty: body.locals[local], life: std::mem::take(&mut class.life), ..*class });
            }
            *entry = numbers[web];
        }
        Some(Classes { list, of_op, points })
    }

    /// The place in `list` of the class that an op reads or writes. A write that nothing reads has none.
    #[inline]
    pub fn of_op(&self, at: usize) -> Option<usize> {
        (self.of_op[at] != NO_WEB).then_some(self.of_op[at] as usize)
    }
}

fn one_for_each_web(webs: &mut Webs, params: usize) -> Vec<Class> {
    let blank = Class { ty: ValType::I32, param: None, starts_zero: false, life: SmallVec::new() };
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
    for (at, pair) in body.code.windows(2).enumerate() {
        if let [Op::LocalGet(source) | Op::LocalTee(source), Op::LocalSet(target) | Op::LocalTee(target)] = *pair
            && !webs.of_op[at..at + 2].contains(&NO_WEB)
            && body.locals[source] == body.locals[target]
        {
            let mut both = [at, at + 1].map(|at| webs.find(webs.of_op[at]));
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
        for (at, op) in body.code.iter_mut().enumerate() {
            let dead_write = if matches!(op, Op::LocalSet(_)) { Op::Drop } else { Op::Nop };
            let Some(local) = op.local_mut() else { continue };
            match classes.of_op(at).and_then(|class| self.homes[class]) {
                Some(home) => changed |= std::mem::replace(local, home) != home,
                None => (*op, changed) = (dead_write, true),
            }
        }
        body.code.remove_nops();
        changed
    }
}
