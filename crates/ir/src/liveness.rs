//! Which items the host can reach or observe, and through what.

use crate::*;
use std::collections::VecDeque;

/// Why an item is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The position in [`Module::exports`].
    Exported(usize),
    /// Instantiation runs it or writes it.
    Instantiation,
    UsedBy(Item),
}

/// The search is breadth first, so following the reasons gives a shortest chain to a root.
pub struct Liveness {
    reasons: ItemMap<Option<Reason>>,
}

impl Liveness {
    pub fn of(module: &Module) -> Liveness {
        let exports = module.exports.iter().enumerate().map(|(at, export)| (export.item, Reason::Exported(at)));
        let elems = module.elems.iter().filter(|(_, elem)| elem.active.is_some()).map(|(id, _)| Item::Elem(id));
        let datas = module.datas.iter().filter(|(_, data)| data.active.is_some()).map(|(id, _)| Item::Data(id));
        let instantiation = module.start.map(Item::Func).into_iter().chain(elems).chain(datas);

        let mut reasons = ItemMap::<Option<Reason>>::default();
        let mut queue = VecDeque::new();
        let mut reach = |queue: &mut VecDeque<Item>, item: Item, reason: Reason| {
            if reasons[item].is_none() {
                reasons[item] = Some(reason);
                queue.push_back(item);
            }
        };
        for (item, reason) in exports.chain(instantiation.map(|item| (item, Reason::Instantiation))) {
            reach(&mut queue, item, reason);
        }
        while let Some(user) = queue.pop_front() {
            module.for_each_use(user, &mut |item| reach(&mut queue, item, Reason::UsedBy(user)));
        }
        Liveness { reasons }
    }

    pub fn reason(&self, item: Item) -> Option<Reason> {
        self.reasons[item]
    }

    pub fn is_live(&self, item: Item) -> bool {
        self.reasons[item].is_some()
    }
}
