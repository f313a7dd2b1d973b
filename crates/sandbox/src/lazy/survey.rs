//! What the code alone tells of each static: whether it can be used before it is forced, and by which probes it is.

use super::probe::{Bench, Probe};
use super::reason::Reason;
use crate::options::Options;
use analysis::lazy::{Candidate, Force, Mentions, Unforced};
use ir::link::Link;
use ir::*;
use std::cell::RefCell;
use std::ops::Range;
use toolchains::allocator::Allocator;
use toolchains::entries::REGISTER_DESTRUCTOR;
use toolchains::lazy::{is_hash_seed, is_lazy_static, is_rust, source_name};
use toolchains::libc::is_calloc;

pub(super) struct Static<'a> {
    pub candidate: Candidate,
    pub name: String,
    /// The object that holds the guard.
    pub extent: Range<u64>,
    pub is_rust: bool,
    /// Whether its library or the user vouches that the guard stays as the force leaves it.
    pub is_never_reset: bool,
    pub unforced: RefCell<Unforced<'a>>,
    /// Empty until [`Static::prepare`].
    pub probes: Vec<Probe>,
    /// Why it need not even be tried.
    pub obstacle: Option<Reason>,
}

/// The objects that an initializer may change although other code uses them, since no program can rely on them.
pub(super) fn unspecified_state(link: &Link, allocator: Option<&Allocator>) -> Vec<SymbolId> {
    let seeds = link.objects().map(|(id, _)| id).filter(|&id| is_hash_seed(&link.symbols[id].name));
    seeds.chain(allocator.iter().flat_map(|allocator| &allocator.state).copied()).collect()
}

/// The function that registers destructors, if nothing ever reads its list, as in a module that never exits.
pub(super) fn idle_registrar(module: &Module, link: &Link, mentions: &Mentions) -> Option<FuncId> {
    let func = link.function(REGISTER_DESTRUCTOR).filter(|&func| module.is_defined(func))?;
    let is_idle = |&op: &Op| match module.symbol_of(op) {
        Some(list) => mentions.in_code(list) == [func] && link.symbols[list].pin.is_none(),
        None if op.is_call() => op.callee().is_some_and(|callee| is_calloc(link, callee)),
        None => !matches!(op, Op::GlobalSet(_)),
    };
    let returns_status = module.signature_of(func).results() == [ValType::I32];
    (returns_status && module.bodies[func].code.iter().all(is_idle)).then_some(func)
}

impl<'a> Static<'a> {
    /// There is none for a candidate that is dead, or that neither looks nor is used like a lazy static.
    pub fn survey(
        module: &Module,
        mentions: &'a Mentions<'a>,
        mut candidate: Candidate,
        options: &Options,
    ) -> Option<Static<'a>> {
        let symbol = &module.link.as_ref()?.symbols[candidate.guard];
        let (extent, mut unforced) = (symbol.object()?.extent.clone(), Unforced::new(mentions, &candidate.sites));
        let early_use = unforced.early_use(candidate.guard);
        if early_use.is_some() && !candidate.is_telling() {
            return None;
        }
        candidate.sites.iter_mut().for_each(|site| site.may_be_first = unforced.may_be_first(site));
        if !candidate.sites.iter().any(|site| site.may_be_first) {
            return None;
        }

        let (name, memory) = (source_name(&symbol.name), &module.memories[Link::MEMORY]);
        let is_named = |patterns: &[String]| patterns.iter().any(|pattern| matches_pattern(pattern, &name));
        let is_never_reset = is_lazy_static(&symbol.name) || is_named(&options.never_reset);
        let obstacle = if is_named(&options.keep_lazy) {
            Some(Reason::Kept)
        } else if memory.import.is_some() || memory.ty.shared {
            Some(Reason::SharedMemory)
        } else {
            early_use.map(Reason::Unforced)
        };
        Some(Static {
            candidate,
            name,
            extent,
            is_rust: is_rust(&symbol.name),
            is_never_reset,
            unforced: RefCell::new(unforced),
            probes: Vec::new(),
            obstacle,
        })
    }

    pub fn guard(&self) -> SymbolId {
        self.candidate.guard
    }

    /// Adds the probes to the bench.
    pub fn prepare(&mut self, mentions: &Mentions, bench: &mut Bench) {
        for site in self.candidate.sites.iter().filter(|site| site.may_be_first) {
            if self.obstacle.is_some() {
                break;
            }
            let force = Force::of(mentions, site, self.candidate.guard);
            if force.and_then(|force| bench.add(site, &force, &mut self.probes)).is_none() {
                self.obstacle = Some(Reason::Entangled(site.func));
            }
        }
    }
}
