//! Where the passive segments of a module with threads go.
//!
//! Every thread instantiates the module on one shared memory, so the linker has the start function copy them in, once.

use super::facts::Link;
use crate::ids::DataId;
use crate::module::{Data, Module};
use crate::op::Op;

/// Each segment that the start function alone writes to an imported shared memory, whole, with its address.
pub fn copied_segments(module: &Module) -> Vec<(DataId, u64)> {
    let is_shared = module.memories.get(Link::MEMORY).is_some_and(|memory| memory.ty.shared && memory.import.is_some());
    let Some(start) = module.start.filter(|_| is_shared) else { return Vec::new() };
    let mut copies = vec![0; module.datas.id_limit()];
    for op in module.bodies.iter().flat_map(|body| body.code.iter()) {
        if let Op::MemoryInit(data, _) = *op {
            copies[data] += 1;
        }
    }
    let mut placed = Vec::new();
    for &[address, zero, len, op] in module.bodies[start].code.array_windows() {
        let [Op::Const(ty, address), Op::Const(_, 0), Op::Const(_, len)] = [address, zero, len] else { continue };
        let is_whole = |data: &Data| data.active.is_none() && data.bytes.len() as i64 == len;
        let is_blank = |&(id, data): &(DataId, &Data)| {
            copies[id] == 0 && is_whole(data) && data.bytes.iter().all(|&byte| byte == 0)
        };
        let data = match op {
            Op::MemoryInit(data, Link::MEMORY) => {
                Some(data).filter(|&it| copies[it] == 1 && is_whole(&module.datas[it]))
            }
            Op::MemoryFill(Link::MEMORY) => match Vec::from_iter(module.datas.iter().filter(is_blank))[..] {
                [(data, _)] => Some(data),
                _ => None,
            },
            _ => None,
        };
        placed.extend(data.map(|data| (data, ty.unsigned(address))));
    }
    placed
}
