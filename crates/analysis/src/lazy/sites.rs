//! Finds the code that looks as if it forced a static.
//!
//! ```text
//! if (guard != DONE) { …; guard = DONE; }        force(&STATIC);
//! ```

use super::function::{Function, Known};
use super::mentions::Mentions;
use super::paths::Paths;
use crate::calls::Calls;
use ir::link::Link;
use ir::*;
use std::collections::BTreeMap;
use std::ops::Range;

/// How far the branch may be from the load of the guard. Unoptimized code puts much in between.
const MAX_TEST_LENGTH: usize = 64;
/// A finished guard holds a state up to this.
const LARGEST_STATE: i64 = 4;
/// All searches for where two paths meet may read a function this many times over.
const MAX_SWEEPS: usize = 32;
/// A function that only hands the guard on makes few calls.
const MAX_CALLEES: usize = 16;

/// An object that may hold the guard of a lazy static.
pub struct Candidate {
    pub guard: SymbolId,
    pub sites: Vec<Site>,
}

pub struct Site {
    pub func: FuncId,
    /// Control leaves these ops only at their end, by returning if that is the function's, or by a trap.
    pub span: Range<usize>,
    /// A site without one is a call.
    pub test: Option<Test>,
    /// Whether it can run before any other has. It is taken to, until [`Unforced`](super::Unforced) has been asked.
    pub may_be_first: bool,
}

pub struct Test {
    /// The positions of the load of the guard, and of the branch that it decides.
    pub load: usize,
    pub branch: usize,
    pub bytes: Range<u64>,
    /// Whether the slow path sets the guard in a way that little but a lazy static does.
    pub is_telling: bool,
}

impl Candidate {
    /// Whether it is a lazy static by its looks alone.
    pub fn is_telling(&self) -> bool {
        self.sites.iter().filter_map(|site| site.test.as_ref()).any(|test| test.is_telling)
    }
}

/// In the order of the symbols. `image` is the initial memory.
pub fn candidates(mentions: &Mentions, image: &Image) -> Vec<Candidate> {
    let Mentions { module, link, calls, in_code: namers, .. } = mentions;
    let mut names_state = vec![false; module.bodies.len()];
    for (symbol, _) in link.objects().filter(|(_, object)| !object.is_read_only) {
        mentions.in_code(symbol).iter().for_each(|&func| names_state[func] = true);
    }
    let found = module.map_bodies(|func, body| {
        if !names_state[func] {
            return Vec::new();
        }
        let steps_left = MAX_SWEEPS * body.code.len();
        Finder { link, image, calls, namers, func, function: Function::new(module, func), steps_left }.sites()
    });
    let mut by_guard = BTreeMap::<_, Vec<_>>::new();
    for (guard, site) in found.into_iter().flatten() {
        by_guard.entry(guard).or_default().push(site);
    }
    by_guard.into_iter().map(|(guard, sites)| Candidate { guard, sites }).collect()
}

struct Finder<'a> {
    link: &'a Link,
    image: &'a Image,
    calls: &'a Calls,
    /// For each symbol, the functions that name it.
    namers: &'a [Vec<FuncId>],
    func: FuncId,
    function: Function<'a>,
    steps_left: usize,
}

/// What a slow path does to its guard.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setting {
    None,
    Computed,
    /// It calls code that has the guard's address.
    Delegated,
    Constant,
}

impl Finder<'_> {
    fn sites(&mut self) -> Vec<(SymbolId, Site)> {
        let mut sites = Vec::new();
        for (at, &op) in self.function.body.code.iter().enumerate() {
            sites.extend(match op {
                Op::Load(access, _) if access.ty.is_int() => self.test_at(at, access),
                Op::Call(callee) if self.function.module.is_defined(callee) => self.call_at(at),
                _ => None,
            });
        }
        sites
    }

    fn is_writable(&self, symbol: SymbolId) -> bool {
        self.link.symbols[symbol].object().is_some_and(|object| !object.is_read_only)
    }

    fn call_at(&self, at: usize) -> Option<(SymbolId, Site)> {
        let mut guard = None;
        for &argument in self.function.operands(at) {
            match self.function.known(argument)? {
                Known::Constant(Op::Address(.., symbol)) if self.is_writable(symbol) => {
                    if guard.replace(symbol).is_some_and(|other| other != symbol) {
                        return None;
                    }
                }
                Known::Constant(_) => {}
                Known::Frame(_) => return None,
            }
        }
        Some((guard?, Site { func: self.func, span: at..at + 1, test: None, may_be_first: true }))
    }

    fn test_at(&mut self, load: usize, access: Access) -> Option<(SymbolId, Site)> {
        let function = &self.function;
        let (guard, bytes) = function.fixed_access(load).filter(|&(symbol, _)| self.is_writable(symbol))?;
        let mut following = function.body.code[load + 1..].iter().take(MAX_TEST_LENGTH);
        let branch = load + 1 + following.position(|&op| !is_plain(op))?;
        if !matches!(function.body.code[branch], Op::BrIf(_) | Op::BrTable(_) | Op::If(_)) {
            return None;
        }
        let start = function.statement_start(load)?;
        if !function.body.code[start..load].iter().all(|&op| is_plain(op)) {
            return None;
        }

        let initial = loaded(self.image, access, bytes.start);
        let condition = *function.operands(branch).first()?;
        let at_first = function.evaluate(condition, load, initial)?;
        let has_states = (0..=LARGEST_STATE).any(|state| function.evaluate(condition, load, state) != Some(at_first));

        let span = self.widened(start, guard)..self.meeting(branch)?;
        let setting = self.setting(branch..span.end, at_first, guard, &bytes, span.start < start);
        let is_telling = has_states && (0..=LARGEST_STATE).contains(&initial) && setting >= Setting::Delegated;
        let test = Some(Test { load, branch, bytes, is_telling });
        (setting != Setting::None).then_some((guard, Site { func: self.func, span, test, may_be_first: true }))
    }

    /// Where the paths from the branch meet again, those that trap aside. There is none if one goes round a loop.
    fn meeting(&mut self, branch: usize) -> Option<usize> {
        let Function { body, shape, doomed, .. } = &self.function;
        let (mut paths, mut inner_loops) = (Paths::open(), 0);
        for (at, &op) in body.code.iter().enumerate().skip(branch) {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let was_open = paths.is_open;
            paths.step(body, op);
            paths.is_open &= !doomed.op(at + 1);
            let mut goes_round = false;
            body.for_each_target(op, |label| {
                let is_loop = body.scopes[label].is_loop;
                goes_round |= was_open && is_loop && shape.spans[label].open < branch;
                if is_loop || doomed.label(label) {
                    paths.targets.remove(&label);
                }
            });
            let ways = usize::from(paths.is_open) + paths.targets.len() + paths.forks.len();
            if goes_round || (at == branch && ways < 2) {
                return None;
            }
            match op {
                Op::Loop(_) => inner_loops += 1,
                Op::End(label) if body.scopes[label].is_loop && shape.spans[label].open > branch => inner_loops -= 1,
                Op::End(_) if paths.is_open && ways == 1 && inner_loops == 0 => return Some(at + 1),
                _ => {}
            }
        }
        Some(body.code.len())
    }

    /// Reads the path that the first test takes. `span` begins with its branch.
    fn setting(
        &self,
        span: Range<usize>,
        condition: i64,
        guard: SymbolId,
        bytes: &Range<u64>,
        is_captured: bool,
    ) -> Setting {
        let Function { body, doomed, .. } = &self.function;
        let (mut paths, mut setting) = (Paths::open(), Setting::None);
        paths.decide(body, body.code[span.start], condition);
        let mut has_address = is_captured;
        for at in span.start + 1..span.end {
            let op = body.code[at];
            if paths.is_open && !doomed.op(at) {
                has_address |= matches!(op, Op::Address(.., symbol) if symbol == guard);
                setting = setting.max(match op {
                    Op::Store(..) => self.setting_by_store(at, bytes),
                    Op::Call(callee) if has_address || self.leads_to(callee, guard) => Setting::Delegated,
                    _ => Setting::None,
                });
            }
            paths.step(body, op);
        }
        setting
    }

    /// Whether `callee`, or a function that it calls, names the guard.
    fn leads_to(&self, callee: FuncId, guard: SymbolId) -> bool {
        let names_guard = |func: &FuncId| self.namers[guard].binary_search(func).is_ok();
        names_guard(&callee) || self.calls.callees[callee].iter().take(MAX_CALLEES).any(names_guard)
    }

    fn setting_by_store(&self, at: usize, guard: &Range<u64>) -> Setting {
        match self.function.fixed_access(at) {
            Some((_, bytes)) if bytes == *guard => match self.function.known(self.function.operands(at)[1]) {
                Some(Known::Constant(Op::Const(..))) => Setting::Constant,
                _ => Setting::Computed,
            },
            Some((_, bytes)) if bytes.start <= guard.start && guard.end <= bytes.end => Setting::Computed,
            _ => Setting::None,
        }
    }

    /// Takes in a store of the static's address to the frame just before the test: a closure has captured it.
    fn widened(&self, start: usize, guard: SymbolId) -> usize {
        let function = &self.function;
        let capture = || {
            let store = function.body.code[..start].iter().rposition(|op| !matches!(op, Op::Block(_)))?;
            function.frame_access(store)?;
            let Known::Constant(Op::Address(.., symbol)) = function.known(*function.operands(store).get(1)?)? else {
                return None;
            };
            let start = function.statement_start(store)?;
            (symbol == guard && function.body.code[start..store].iter().all(|&op| is_plain(op))).then_some(start)
        };
        capture().unwrap_or(start)
    }
}

/// What a load from `address` gives at first.
pub fn loaded(image: &Image, access: Access, address: u64) -> i64 {
    let mut bytes = [0; 8];
    image.read(address, &mut bytes[..access.bytes.into()]);
    access.extend(i64::from_le_bytes(bytes))
}

/// Whether `op` only computes with locals and constants.
pub(super) fn is_plain(op: Op) -> bool {
    use Op::*;
    matches!(op, Block(_) | LocalGet(_) | LocalSet(_) | LocalTee(_) | Const(..) | Address(..) | Unary(..) | Binary(..))
}
