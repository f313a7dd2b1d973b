//! Assigns values to locals afresh, so that copies vanish and few locals remain. Removes the writes that nothing reads.
//!
//! A value gets the local that it got where the same ops last occurred, or else the lowest that is free. Like code then
//! gets like numbers, which other passes can use.

use crate::settings::Settings;
use analysis::body::classes::{Classes, Occupancy};
use analysis::body::fingerprint::{self, Fingerprint};
use ir::{Body, FuncId, Module, Op};
use rustc_hash::FxHashMap;

/// Well short of the 128 locals whose index takes one byte.
const SHORT_LOCALS: usize = 96;

pub(crate) fn run(module: &Module, func: FuncId, body: &mut Body, _: &Settings) -> bool {
    let params = module.signature_of(func).params();
    let Some(classes) = Classes::of(body, params.len()) else { return false };
    let mut locals = Occupancy::new(&classes, params);
    let mut habits = FxHashMap::with_capacity_and_hasher(classes.list.len(), Default::default());
    let mut changed = false;
    for (number, class) in classes.list.iter().enumerate().filter(|(_, class)| class.param.is_none()) {
        let (at, op) = (class.first, body.code[class.first]);
        let writes_zero = !matches!(op, Op::LocalGet(_)) && matches!(body.code[at - 1], Op::Const(_, 0));
        let home = if writes_zero && !classes.is_in_loop(at) && locals.types.len() < SHORT_LOCALS {
            // A local that nothing has used yet still holds zero, which saves writing one.
            body.code[at] = if let Op::LocalSet(_) = op { Op::Drop } else { Op::Nop };
            changed = true;
            locals.add(class.ty)
        } else {
            let context = context(&body.code, at);
            let mut free = locals.free_for(class);
            let lowest = free.next();
            let habit = habits.get(&context).filter(|&&habit| free.any(|local| local == habit)).copied();
            drop(free);
            let home = habit.or(lowest).unwrap_or_else(|| locals.add(class.ty));
            habits.insert(context, home);
            home
        };
        locals.assign(&classes, number, home);
    }
    changed | locals.install(&classes, body)
}

/// A hash of the ops around `at`, whichever locals they use.
fn context(code: &[Op], at: usize) -> u64 {
    let around = &code[at.saturating_sub(2)..code.len().min(at + 3)];
    around.iter().fold(0, |hash, &op| fingerprint::combine(hash, Fingerprint::of(op).exact()))
}
