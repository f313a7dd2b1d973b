//! Assigns values to locals afresh, so that copies vanish and few locals remain. Removes the writes that nothing reads.
//!
//! A value gets the local that it got where the same ops last occurred, or else the lowest that is free. Like code then
//! gets like numbers, which other passes and compressors can use.

use crate::Settings;
use analysis::body::expression::written_local;
use analysis::body::fingerprint;
use analysis::body::live_locals::set_bits;
use analysis::body::webs::{NO_WEB, Point, Webs};
use ir::{Body, FuncId, Id, Local, Module, Op, ValType};
use smallvec::SmallVec;
use std::ops::Range;

/// Well short of the 128 locals whose index takes one byte.
const SHORT_LOCALS: usize = 96;
const MOST_WORDS: usize = 1 << 22;

/// Webs that copies have joined, and that will share a local.
#[derive(Clone, Default)]
struct Class {
    /// In order.
    life: SmallVec<[Range<Point>; 2]>,
    home: Option<Local>,
    /// Whether it needs a local's initial zero.
    starts_zero: bool,
}

struct Locals {
    types: Vec<ValType>,
    params: usize,
    /// For each 64 locals, and each point, which of them are in use there.
    in_use: Vec<Vec<u64>>,
    points: usize,
}

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body, _: &Settings) -> bool {
    let params = module.signature_of(func).params().len();
    let fits = |webs: &Webs| webs.points as usize * body.locals.len().min(4096).div_ceil(64) <= MOST_WORDS;
    let Some(mut webs) = Webs::of(body).filter(fits) else { return false };
    let mut classes = classes(&mut webs, params);
    join_copies(body, &mut webs, &mut classes);
    let mut locals =
        Locals { types: body.locals[..params].to_vec(), params, in_use: Vec::new(), points: webs.points as usize };
    for &(_, web) in &webs.at_entry.clone() {
        let class = &mut classes[webs.find(web) as usize];
        class.home.into_iter().for_each(|home| locals.assign(class, home));
    }

    let mut habits = rustc_hash::FxHashMap::default();
    let (mut changed, mut loops) = (false, 0);
    for at in 0..body.code.len() {
        let (mut op, web) = (body.code[at], webs.of_op[at]);
        let removed = if matches!(op, Op::LocalSet(_)) { Op::Drop } else { Op::Nop };
        match &mut op {
            Op::Loop(_) => loops += 1,
            Op::End(label) if body.scopes[*label].is_loop => loops -= 1,
            Op::LocalSet(_) | Op::LocalTee(_) if web == NO_WEB => (body.code[at], changed) = (removed, true),
            Op::LocalGet(local) | Op::LocalSet(local) | Op::LocalTee(local) => {
                let (ty, class) = (body.locals[*local], &mut classes[webs.find(web) as usize]);
                let writes_zero =
                    || written_local(body.code[at]).is_some() && matches!(body.code[at - 1], Op::Const(_, 0));
                let home = match class.home {
                    Some(home) => home,
                    // A local that nothing has used yet still holds zero, which saves writing one.
                    None if loops == 0 && locals.types.len() < SHORT_LOCALS && writes_zero() => {
                        let home = locals.add(ty);
                        locals.assign(class, home);
                        (body.code[at], changed) = (removed, true);
                        continue;
                    }
                    None => {
                        let key = context(&body.code, at);
                        let habit = habits.get(&key).copied();
                        let home = locals.free_for(class, ty, habit).unwrap_or_else(|| locals.add(ty));
                        habits.insert(key, home);
                        locals.assign(class, home);
                        home
                    }
                };
                changed |= std::mem::replace(local, home) != home;
                body.code[at] = op;
            }
            _ => {}
        }
    }
    changed |= locals.types != body.locals;
    body.locals = locals.types;
    body.code.remove_nops();
    changed
}

/// A hash of the ops around `at`, whichever locals they use.
fn context(code: &[Op], at: usize) -> u64 {
    code[at.saturating_sub(2)..code.len().min(at + 3)].iter().fold(0, |hash, &(mut op)| {
        op.local_mut().into_iter().for_each(|local| local.0 = 0);
        fingerprint::combine(hash, fingerprint::of_op(op))
    })
}

fn classes(webs: &mut Webs, params: usize) -> Vec<Class> {
    let mut classes = vec![Class::default(); webs.count];
    for (web, points) in std::mem::take(&mut webs.lives).into_iter().filter(|(_, points)| !points.is_empty()) {
        let life = &mut classes[webs.find(web) as usize].life;
        match life.last_mut() {
            Some(last) if last.end == points.start => last.end = points.end,
            _ => life.push(points),
        }
    }
    for (local, web) in webs.at_entry.clone() {
        let class = &mut classes[webs.find(web) as usize];
        (class.home, class.starts_zero) = ((local.index() < params).then_some(local), local.index() >= params);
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
                webs.unite(both[1], both[0]);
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
        other.life.iter().for_each(|points| self.life.insert(place(&self.life, points), points.clone()));
        self.home = self.home.or(other.home);
        self.starts_zero |= other.starts_zero;
        true
    }

    fn stretches(&self) -> impl Iterator<Item = Range<usize>> {
        self.life.iter().map(|points| points.start as usize..points.end as usize)
    }
}

impl Locals {
    fn add(&mut self, ty: ValType) -> Local {
        self.types.push(ty);
        Local::new(self.types.len() - 1)
    }

    fn assign(&mut self, class: &mut Class, home: Local) {
        class.home = Some(home);
        self.in_use.resize_with(self.types.len().div_ceil(64), || vec![0; self.points]);
        let in_use = &mut self.in_use[home.index() / 64];
        class.stretches().for_each(|points| in_use[points].iter_mut().for_each(|word| *word |= 1 << (home.0 % 64)));
    }

    fn free_for(&self, class: &Class, ty: ValType, wish: Option<Local>) -> Option<Local> {
        let word = |index: usize| {
            let Some(in_use) = self.in_use.get(index) else { return 0 };
            class.stretches().fold(0, |all, points| in_use[points].iter().fold(all, |all, word| all | word))
        };
        let first = if class.starts_zero { self.params } else { 0 };
        let suits = |&local: &usize| local >= first && self.types.get(local) == Some(&ty);
        let wish = wish.filter(|wish| suits(&wish.index()) && word(wish.index() / 64) >> (wish.0 % 64) & 1 == 0);
        let free = (0..self.types.len().div_ceil(64))
            .flat_map(|index| set_bits(!word(index)).map(move |bit| 64 * index + bit));
        wish.or_else(|| free.take_while(|&local| local < self.types.len()).find(suits).map(Local::new))
    }
}
