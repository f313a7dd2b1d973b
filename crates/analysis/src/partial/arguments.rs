//! The constants that can reach a parameter, through any number of callers that pass it on.

use crate::calls::Calls;
use crate::flow::{Flow, Value};
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use toolchains::{cxx, libc};

/// A search gives up after this many values.
const MAX_VALUES: usize = 4000;

#[derive(Clone)]
pub enum Argument {
    Constant(Op),
    /// The address of a format that is built in a frame.
    Format(String),
}

pub struct Arguments<'a> {
    module: &'a Module,
    calls: Calls,
    callers: FxHashMap<FuncId, Caller>,
    /// The parameters that an earlier search found to be given other values too.
    open: FxHashSet<(FuncId, Value)>,
}

struct Caller {
    flow: Flow,
    /// The positions at which it calls each function.
    sites: FxHashMap<FuncId, Vec<usize>>,
}

impl<'a> Arguments<'a> {
    pub fn new(module: &'a Module) -> Self {
        Arguments { module, calls: Calls::of(module), callers: FxHashMap::default(), open: FxHashSet::default() }
    }

    /// Every value that the parameter is given, in order, if they are all known.
    pub fn constants(&mut self, func: FuncId, param: usize) -> Option<Vec<Argument>> {
        let first = (func, Value::Param(param as u32));
        let constants = self.search(first);
        if constants.is_none() {
            self.open.insert(first);
        }
        constants
    }

    fn search(&mut self, first: (FuncId, Value)) -> Option<Vec<Argument>> {
        let (mut constants, mut formats) = (Vec::new(), BTreeSet::new());
        let (mut seen, mut pending) = (FxHashSet::default(), vec![first]);
        while let Some((func, value)) = pending.pop() {
            if seen.len() + pending.len() > MAX_VALUES || self.open.contains(&(func, value)) {
                return None;
            }
            match value {
                _ if !seen.insert((func, value)) => {}
                Value::Blank => constants.push((0, None)),
                Value::Param(param) if !self.calls.escapes[func] => {
                    for &id in self.calls.callers(func).iter().take(MAX_VALUES + 1) {
                        let caller = self.callers.entry(id).or_insert_with(|| Caller::of(self.module, id));
                        let arguments =
                            caller.sites[&func].iter().map(|&at| caller.flow.operands(at).get(param as usize));
                        pending.extend(arguments.flatten().map(|&argument| (id, argument)));
                    }
                }
                Value::Merge(merge) => {
                    pending.extend(self.callers[&func].flow.alternatives(merge).map(|it| (func, it)))
                }
                Value::Result(at) => {
                    match (self.module.bodies[func].code[at as usize], self.callers[&func].flow.operands(at as usize)) {
                        (Op::Const(_, bits), _) => constants.push((bits, None)),
                        (Op::Address(_, bits, symbol), _) => constants.push((bits, Some(symbol))),
                        (Op::Select(_), &[a, b, _]) => pending.extend([(func, a), (func, b)]),
                        _ => formats.extend(self.formats(first, func, value)?),
                    }
                }
                _ => return None,
            }
        }
        constants.sort_unstable();
        constants.dedup();
        let Value::Param(param) = first.1 else { return None };
        let ty = Ty::of(self.module.signature_of(first.0).params()[param as usize])?;
        let as_op = |(bits, symbol): (i64, Option<SymbolId>)| {
            symbol.map_or(Op::Const(ty, bits), |it| Op::Address(ty, bits, it))
        };
        let constants = constants.into_iter().map(as_op).map(Argument::Constant);
        Some(constants.chain(formats.into_iter().map(Argument::Format)).collect())
    }

    /// What `value` may point at, if it is a buffer in the frame of `builder` that `reader` takes for a format.
    /// `builder` has only its own buffers, since `inline` comes after the passes that use link facts.
    fn formats(&self, (reader, param): (FuncId, Value), builder: FuncId, value: Value) -> Option<Vec<String>> {
        let (link, code) = (self.module.link.as_ref()?, &self.module.bodies[builder].code);
        let (Value::Result(base), _) = self.callers[&builder].flow.base_and_offset(code, value) else { return None };
        (code[base as usize] == Op::GlobalGet(link.stack_pointer?)).then_some(())?;
        let formats = cxx::formats_built_by(link, builder)?;
        (param == Value::Param(libc::FORMAT) && libc::is_printf_core(self.module, reader)).then_some(formats)
    }
}

impl Caller {
    fn of(module: &Module, func: FuncId) -> Caller {
        let mut sites = FxHashMap::<_, Vec<_>>::default();
        for (at, op) in module.bodies[func].code.iter().enumerate() {
            op.callee().into_iter().for_each(|callee| sites.entry(callee).or_default().push(at));
        }
        Caller { flow: Flow::of(module, func), sites }
    }
}
