//! Keeps one copy of the code with which several paths end before they go to the same place.
//!
//! ```text
//! if  A  T  else  B  T  end               if  A  else  B  end  T
//! .. T  return .. T  return               block $t  .. br $t .. br $t  end  T  return
//! ```

mod merge;
mod price;
mod search;

use super::prune::prune;
use crate::settings::Settings;
use analysis::body::expression::Context;
use analysis::body::shape::Shape;
use ir::{Body, Edits, FuncId, Module, Op, Scope};
use merge::{Finder, Merge, Placement};

pub(crate) fn run(module: &Module, _: FuncId, body: &mut Body, settings: &Settings) -> bool {
    let shape = Shape::of(module, body);
    let merges = Finder { cx: Context { module, body }, shape: &shape, model: settings.model }.choose();
    if merges.is_empty() {
        return false;
    }
    apply(body, &shape, &merges);
    prune(module, body);
    true
}

fn apply(body: &mut Body, shape: &Shape, merges: &[Merge]) {
    let mut edits = Edits::default();
    let mut blocks = Vec::new();
    for Merge { sites, tail, input, placement, .. } in merges {
        let scope = input.map_or(Scope::VOID, Scope::yielding);
        sites[1..].iter().for_each(|site| edits.remove(site.end - tail.length..site.end));
        let kept = sites[0].end - tail.length..sites[0].end;
        match *placement {
            Placement::After(label) => {
                body.scopes[label] = scope;
                // The validator asks for the new result even of an arm that never ends.
                let arms = [shape.spans[label].first_arm, shape.spans[label].last_arm].map(|arm| shape.arms[arm]);
                arms.iter()
                    .filter(|arm| !arm.falls_through)
                    .for_each(|arm| edits.insert_before(arm.end, Op::Unreachable));
                edits.move_after(kept, shape.spans[label].close);
            }
            Placement::EndOf(host) => {
                let block = body.add_scope(scope);
                // The old terminators become unreachable.
                sites.iter().for_each(|site| edits.insert_before(site.end, Op::Br(block)));
                blocks.push((block, &shape.arms[host], kept, sites[0].exit));
            }
        }
    }
    for (block, host, kept, exit) in &blocks {
        edits.insert_before(host.end, if host.falls_through { Op::jump(host.label) } else { Op::Unreachable });
        edits.insert_before(host.end, Op::End(*block));
        edits.move_before(kept.clone(), host.end);
        edits.insert_before(host.end, exit.jump_target().map_or(*exit, |target| Op::jump(shape.resolve(body, target))));
    }
    for &(block, host, ..) in blocks.iter().rev() {
        match host.start.checked_sub(1) {
            Some(marker) => edits.insert_after(marker, Op::Block(block)),
            None => edits.insert_before(0, Op::Block(block)),
        }
    }
    edits.apply(&mut body.code);
}
