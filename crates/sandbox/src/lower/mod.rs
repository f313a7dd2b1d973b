//! The second phase: makes the copy of the module that wasmi runs.
//!
//! The copy has only the functions that start-up can reach, and imports all of its state from the machine. With link
//! facts it also carries a tag beside each value ([`shadow`]), since the words that start-up writes have no relocations.

mod assemble;

pub(crate) mod decode;
mod exceptions;
pub(crate) mod extras;
mod following;
pub(crate) mod layout;
pub(crate) mod lowering;
mod metering;
mod ops;
mod rewriter;
mod shadow;
pub(crate) mod sites;

use ir::*;
use lowering::Lowering;
use rayon::prelude::*;
use rewriter::Rewriter;
use rustc_hash::FxHashMap;
use sites::Site;
use std::sync::Arc;

pub(crate) struct Lowered<'a> {
    pub lowering: Lowering<'a>,
    /// The sites of the functions that are traced.
    pub sites: FxHashMap<FuncId, Vec<Arc<Site>>>,
    /// Parallel to [`Lowering::funcs`], and empty until needed.
    bodies: Vec<Vec<u8>>,
}

impl<'a> Lowered<'a> {
    pub fn new(lowering: Lowering<'a>) -> Self {
        Lowered { bodies: vec![Vec::new(); lowering.funcs.len()], lowering, sites: FxHashMap::default() }
    }

    /// Makes `func` report its sites.
    pub fn trace(&mut self, func: FuncId) {
        let lowering = &self.lowering;
        let is_new = lowering.module.is_defined(func) && !self.sites.contains_key(&func);
        if let (true, Ok(position)) = (is_new, lowering.funcs.binary_search(&func)) {
            let sites = sites::find(lowering.module, func, |op| lowering.may_stop(op));
            self.sites.insert(func, sites.into_iter().map(Arc::new).collect());
            self.bodies[position].clear();
        }
    }

    pub fn encode(&mut self) -> Vec<u8> {
        let Lowered { lowering, sites, bodies } = self;
        bodies.par_iter_mut().zip(&lowering.funcs).filter(|(bytes, _)| bytes.is_empty()).for_each(|(bytes, &func)| {
            let body = Rewriter::rewrite(lowering, func, sites.get(&func).map_or(&[], Vec::as_slice));
            *bytes = encode_body(lowering.module, func, &body, &lowering.indices);
        });
        lowering.assemble(bodies)
    }
}
