//! Gives each byte of code and data to one node.

use crate::graph::{Node, Place};
use crate::sections::code_entries;
use ir::Module;
use std::ops::Range;

/// The bytes of each node. A segment gets those of its own that are in no object.
pub(crate) fn own_bytes(binary: &[u8], module: &Module, nodes: &[Node]) -> Vec<u64> {
    let bodies = code_entries(binary);
    let imports = module.funcs.id_limit() - bodies.len();
    let objects = disjoint_objects(nodes);
    let mut own = vec![0; nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        match node.place {
            Place::Function(index) => {
                own[at] = (index as usize).checked_sub(imports).map_or(0, |body| bodies[body].len() as u64)
            }
            Place::Segment(index) => {
                let data = &module.datas[ir::DataId(index)];
                own[at] = data.bytes.len() as u64;
                let Some(start) = data.active.as_ref().and_then(|(_, offset)| offset.offset()) else { continue };
                let end = start.saturating_add(own[at]);
                let first = objects.partition_point(|(range, _)| range.end <= start);
                for (range, object) in objects[first..].iter().take_while(|(range, _)| range.start < end) {
                    let overlap = range.end.min(end) - range.start.max(start);
                    own[*object] += overlap;
                    own[at] -= overlap;
                }
            }
            _ => {}
        }
    }
    own
}

/// In order of address. Where strings share their tails, the longest gets the bytes.
fn disjoint_objects(nodes: &[Node]) -> Vec<(Range<u64>, usize)> {
    let range = |(at, node): (usize, &Node)| match node.place {
        Place::Object { address, size } => Some((address..address.saturating_add(size), at)),
        _ => None,
    };
    let mut objects: Vec<_> = nodes.iter().enumerate().filter_map(range).collect();
    objects.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let mut taken = 0;
    objects.retain_mut(|(range, _)| {
        range.start = range.start.max(taken);
        taken = taken.max(range.end);
        !range.is_empty()
    });
    objects
}
