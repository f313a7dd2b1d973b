//! Assigns values to locals afresh, so that copies vanish and few locals remain. Removes the writes that nothing reads.
//!
//! Values get the lowest free local in the order in which they appear, so that like code gets like numbers.

use crate::analysis::expression::written_local;
use crate::analysis::webs::{NO_WEB, Web, Webs, copied_local};
use ir::{Body, FuncId, Id, Local, Module, Op, ValType};

/// Well short of the 128 locals whose index takes one byte.
const SHORT_LOCALS: usize = 96;

struct Graph {
    webs: Webs,
    /// Where each web's rivals start in `rivals`.
    starts: Vec<u32>,
    rivals: Vec<Web>,
    /// The webs that copies have joined into one class form a ring.
    next_in_class: Vec<Web>,
    /// For each class, the sum of its members' rivals.
    degrees: Vec<u32>,
    /// For each class, the local that it gets.
    homes: Vec<Option<Local>>,
    /// The classes that need a local's initial zero.
    starts_zero: Vec<bool>,
}

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body) -> bool {
    let params = module.signature_of(func).params().len();
    let Some(webs) = Webs::of(body) else { return false };
    let mut graph = Graph::new(webs, params);
    graph.join_copies(body);
    let mut locals = Locals { types: body.locals[..params].to_vec(), params, refused: Vec::new() };
    let (mut changed, mut loops) = (false, 0);
    for at in 0..body.code.len() {
        let (mut op, web) = (body.code[at], graph.webs.of_op[at]);
        let removed = if matches!(op, Op::LocalSet(_)) { Op::Drop } else { Op::Nop };
        let writes_zero = loops == 0 && written_local(op).is_some() && matches!(body.code[at - 1], Op::Const(_, 0));
        match &mut op {
            Op::Loop(_) => loops += 1,
            Op::End(label) if body.scopes[*label].is_loop => loops -= 1,
            Op::LocalGet(local) | Op::LocalSet(local) | Op::LocalTee(local) => {
                let ty = body.locals[*local];
                if web == NO_WEB || (writes_zero && graph.try_unused_home(web, ty, &mut locals)) {
                    op = removed;
                } else {
                    *local = graph.home(web, ty, &mut locals);
                }
            }
            _ => {}
        }
        changed |= std::mem::replace(&mut body.code[at], op) != op;
    }
    changed |= locals.types != body.locals;
    body.locals = locals.types;
    body.code.remove_nops();
    changed
}

struct Locals {
    types: Vec<ValType>,
    params: usize,
    /// For each local, the last class that could not have it.
    refused: Vec<Web>,
}

impl Locals {
    fn add(&mut self, ty: ValType) -> Local {
        self.types.push(ty);
        Local::new(self.types.len() - 1)
    }
}

impl Graph {
    fn new(mut webs: Webs, params: usize) -> Graph {
        let count = webs.locals.len();
        let mut conflicts = std::mem::take(&mut webs.conflicts);
        let mut degrees = vec![0; count];
        for (a, b) in &mut conflicts {
            (*a, *b) = (webs.merged.find(*a), webs.merged.find(*b));
            degrees[*a as usize] += 1;
            degrees[*b as usize] += 1;
        }
        let mut total = 0;
        let ends = degrees.iter().chain([&0]).map(|degree| {
            total += degree;
            total
        });
        let mut starts: Vec<u32> = ends.collect();
        let mut rivals = vec![0; 2 * conflicts.len()];
        for (web, rival) in conflicts.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            starts[web as usize] -= 1;
            rivals[starts[web as usize] as usize] = rival;
        }
        let (mut homes, mut starts_zero) = (vec![None; count], vec![false; count]);
        for &web in &webs.at_entry {
            let (local, web) = (webs.locals[web as usize], webs.merged.find(web) as usize);
            (homes[web], starts_zero[web]) = ((local.index() < params).then_some(local), local.index() >= params);
        }
        Graph { webs, starts, rivals, next_in_class: (0..count as Web).collect(), degrees, homes, starts_zero }
    }

    /// Visits the class of each rival of `class`, until `visit` says that it has found what it looks for.
    fn any_rival(&mut self, class: Web, mut visit: impl FnMut(Web, Option<Local>) -> bool) -> bool {
        let mut member = class as usize;
        loop {
            for &rival in &self.rivals[self.starts[member] as usize..self.starts[member + 1] as usize] {
                let rival = self.webs.merged.find(rival);
                if visit(rival, self.homes[rival as usize]) {
                    return true;
                }
            }
            member = self.next_in_class[member] as usize;
            if member == class as usize {
                return false;
            }
        }
    }

    fn join_copies(&mut self, body: &Body) {
        for (at, &op) in body.code.iter().enumerate() {
            if let Some((target, source)) = written_local(op).zip(copied_local(&body.code, at))
                && let [from, to] = self.webs.of_op[at - 1..=at]
                && from != NO_WEB
                && to != NO_WEB
                && body.locals[target] == body.locals[source]
            {
                self.try_join(from, to);
            }
        }
    }

    fn try_join(&mut self, a: Web, b: Web) {
        let mut classes = [a, b].map(|web| self.webs.merged.find(web) as usize);
        classes.sort_by_key(|&class| self.degrees[class]);
        let [small, large] = classes;
        let is_set_at_entry = |class: usize| self.homes[class].is_some() || self.starts_zero[class];
        let differ_at_entry =
            is_set_at_entry(small) && is_set_at_entry(large) && self.homes[small] != self.homes[large];
        if small == large || differ_at_entry || self.any_rival(small as Web, |rival, _| rival as usize == large) {
            return;
        }
        self.webs.merged.union(large as Web, small as Web);
        self.next_in_class.swap(small, large);
        self.degrees[large] += self.degrees[small];
        self.homes[large] = self.homes[large].or(self.homes[small]);
        self.starts_zero[large] |= self.starts_zero[small];
    }

    /// A local that nothing has used yet still holds zero, which saves writing one.
    fn try_unused_home(&mut self, web: Web, ty: ValType, locals: &mut Locals) -> bool {
        let home = &mut self.homes[self.webs.merged.find(web) as usize];
        let applies = home.is_none() && locals.types.len() < SHORT_LOCALS;
        if applies {
            *home = Some(locals.add(ty));
        }
        applies
    }

    fn home(&mut self, web: Web, ty: ValType, locals: &mut Locals) -> Local {
        let class = self.webs.merged.find(web);
        if let Some(home) = self.homes[class as usize] {
            return home;
        }
        locals.refused.resize(locals.types.len(), NO_WEB);
        self.any_rival(class, |_, home| {
            home.into_iter().for_each(|home| locals.refused[home] = class);
            false
        });
        let first = if self.starts_zero[class as usize] { locals.params } else { 0 };
        let free = (first..locals.types.len()).find(|&at| locals.types[at] == ty && locals.refused[at] != class);
        let home = free.map_or_else(|| locals.add(ty), Local::new);
        self.homes[class as usize] = Some(home);
        home
    }
}
