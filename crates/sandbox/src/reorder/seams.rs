//! Finds the places at which a function without parameters can be divided into parts that share only static state.
//!
//! Every run that returns passes a seam exactly once. The operand stack is empty there, each live local holds a
//! constant or an address in the frame, and the frame has not been used yet. No later place is sure to be free of
//! temporaries: C++ may register a destructor in the middle of an expression.

use analysis::body::live_locals::{Backward, Landing, walk_backward};
use ir::link::Link;
use ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_SEAMS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    /// An [`Op::Const`] or an [`Op::Address`].
    Constant(Op),
    /// This far from where the stack pointer was on entry.
    Stack(i64),
}

#[derive(Clone, Default)]
pub(super) struct Seam {
    pub at: usize,
    /// The blocks that are open, outermost first. Any that has been branched to leads to a [dead end](dead_ends).
    pub open: Vec<Label>,
    pub stack_pointer: i64,
    /// The live ones.
    pub locals: Vec<(Local, Known)>,
}

/// For each block after which the code runs straight into `unreachable`, as after a throw, the position of that.
pub(super) fn dead_ends(body: &Body) -> FxHashMap<Label, std::ops::RangeInclusive<usize>> {
    let mut ends = FxHashMap::default();
    for (at, &op) in body.code.iter().enumerate() {
        if let Op::End(label) = op
            && let Some(length) = body.code[at + 1..].iter().position(|op| op.is_control())
            && body.code[at + 1 + length] == Op::Unreachable
        {
            ends.insert(label, at + 1..=at + 1 + length);
        }
    }
    ends
}

/// In order. The first is the start of the function.
pub(super) fn find(module: &Module, link: &Link, func: FuncId) -> Vec<Seam> {
    let body = &module.bodies[func];
    let mut walk = Walk {
        module,
        link,
        body,
        locals: FxHashMap::default(),
        operands: Vec::new(),
        open: Vec::new(),
        is_skippable: vec![false; body.scopes.len()],
        detours: 0,
        stack_pointer: 0,
        is_frame_used: false,
        has_called: false,
        seams: vec![Seam::default()],
    };
    walk.run();
    with_live_locals(body, walk.seams)
}

struct Walk<'a> {
    module: &'a Module,
    link: &'a Link,
    body: &'a Body,
    locals: FxHashMap<Local, Known>,
    operands: Vec<Option<Known>>,
    /// Each with the height of the stack outside it.
    open: Vec<(Label, usize)>,
    /// Marks the open scopes in which the code from here on may not run exactly once.
    is_skippable: Vec<bool>,
    /// How many those are.
    detours: usize,
    stack_pointer: i64,
    is_frame_used: bool,
    /// Since the last seam.
    has_called: bool,
    seams: Vec<Seam>,
}

impl Walk<'_> {
    /// It ends early at anything that would make later seams wrong.
    fn run(&mut self) -> Option<()> {
        let dead_ends = dead_ends(self.body);
        for (at, &op) in self.body.code.iter().enumerate() {
            if self.detours == 0 && self.operands.is_empty() && self.has_called {
                self.add_seam(at);
            }
            self.step(op)?;
            let mut leaves = op == Op::Return || op.is_tail_call();
            let mut targets = Vec::new();
            self.body.for_each_target(op, |label| targets.push(label));
            for label in targets.into_iter().filter(|label| !dead_ends.contains_key(label)) {
                leaves |= label == Label::FUNCTION;
                self.begin_detour(label);
            }
            // Past a terminator that every run comes to, only dead ends are left.
            leaves |= op.is_terminator() && self.detours == 0;
            if leaves || self.is_frame_used || self.seams.len() >= MAX_SEAMS {
                return None;
            }
        }
        Some(())
    }

    fn begin_detour(&mut self, label: Label) {
        self.detours += usize::from(!std::mem::replace(&mut self.is_skippable[label], true));
    }

    fn add_seam(&mut self, at: usize) {
        let open = self.open.iter().map(|&(label, _)| label).collect();
        let locals = self.locals.iter().map(|(&local, &known)| (local, known)).collect();
        self.seams.push(Seam { at, open, stack_pointer: self.stack_pointer, locals });
        self.has_called = false;
    }

    fn step(&mut self, op: Op) -> Option<()> {
        let (pops, pushes) = self.module.arity(self.body, op);
        let floor = self.open.last().filter(|_| op.ends_arm()).map(|&(_, height)| height);
        let operands = self.operands.split_off(floor.unwrap_or(self.operands.len().saturating_sub(pops)));
        let is_stack_pointer = |global| self.link.stack_pointer == Some(global);
        let is_certain = self.detours == 0;
        let result = match (op, &operands[..]) {
            (Op::Const(..) | Op::Address(..), _) => Some(Known::Constant(op)),
            (Op::LocalGet(local), _) => self.locals.get(&local).copied(),
            (Op::GlobalGet(global), _) if is_stack_pointer(global) => Some(Known::Stack(self.stack_pointer)),
            (Op::GlobalSet(global), &[value]) if is_stack_pointer(global) => {
                let Some(Known::Stack(offset)) = value else { return None };
                // A handler puts the pointer back.
                (is_certain || offset == self.stack_pointer).then_some(())?;
                self.stack_pointer = offset;
                None
            }
            (Op::LocalSet(local) | Op::LocalTee(local), &[value]) => {
                let old = match value.filter(|_| is_certain) {
                    Some(value) => self.locals.insert(local, value),
                    None => self.locals.remove(&local),
                };
                // A loop may have read the local already, and have taken it for what it was on the way in.
                let forgets_address = |known| !is_certain && matches!(known, Some(Known::Stack(_)));
                self.is_frame_used |= forgets_address(value) || forgets_address(old);
                value
            }
            (
                Op::Binary(_, operator @ (BinOp::Add | BinOp::Sub)),
                &[Some(Known::Stack(base)), Some(Known::Constant(Op::Const(_, bits)))],
            ) => Some(Known::Stack(if operator == BinOp::Add {
                base.wrapping_add(bits)
            } else {
                base.wrapping_sub(bits)
            })),
            _ => {
                self.is_frame_used |= operands.iter().any(|operand| matches!(operand, Some(Known::Stack(_))));
                self.has_called |= op.is_call();
                None
            }
        };
        if let Some(label) = op.opens() {
            self.open.push((label, self.operands.len()));
            if op != Op::Block(label) || self.body.scopes[label] != Scope::VOID {
                self.begin_detour(label);
            }
        } else if let Some(label) = op.closes() {
            self.open.pop();
            self.detours -= usize::from(self.is_skippable[label]);
        }
        self.operands.extend(std::iter::repeat_n(result, pushes));
        Some(())
    }
}

/// Keeps the seams at which every live local is known, and only those locals.
fn with_live_locals(body: &Body, mut seams: Vec<Seam>) -> Vec<Seam> {
    let mut probed = body.clone();
    let probe = probed.add_local(ValType::I32);
    let mut places = seams.iter().map(|seam| seam.at).peekable();
    let with_probes =
        |(at, &op): (usize, &Op)| places.next_if_eq(&at).map(|_| Op::LocalGet(probe)).into_iter().chain([op]);
    probed.code = body.code.iter().enumerate().flat_map(with_probes).collect();
    let mut liveness =
        LiveLocals { probe, live: FxHashSet::default(), landings: FxHashMap::default(), found: Vec::new() };
    walk_backward(&probed, &mut liveness);
    seams.retain_mut(|seam| {
        let live = liveness.found.pop().unwrap_or_default();
        seam.locals.retain(|(local, _)| live.contains(local));
        seam.locals.sort_unstable_by_key(|&(local, _)| local);
        seam.at == 0 || seam.locals.len() == live.len()
    });
    seams
}

/// No seam is in a loop, so one sweep finds what is live at each.
struct LiveLocals {
    probe: Local,
    live: FxHashSet<Local>,
    landings: FxHashMap<usize, FxHashSet<Local>>,
    /// At each probe, last first.
    found: Vec<FxHashSet<Local>>,
}

impl Backward for LiveLocals {
    fn read(&mut self, _: usize, local: Local) {
        if local == self.probe {
            self.found.push(self.live.clone());
        } else {
            self.live.insert(local);
        }
    }

    fn write(&mut self, _: usize, local: Local) {
        self.live.remove(&local);
    }

    fn clear(&mut self) {
        self.live.clear();
    }

    fn join(&mut self, landing: Landing) {
        self.live.extend(self.landings.get(&landing.0).into_iter().flatten());
    }

    fn arrive(&mut self, landing: Landing) {
        self.landings.entry(landing.0).or_default().extend(&self.live);
    }

    fn leave(&mut self, landing: Landing) {
        self.landings.remove(&landing.0);
    }
}
