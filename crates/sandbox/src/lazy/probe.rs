//! Makes a site a function of its own, which the sandbox can call.
//!
//! A probe leaves in globals all that its site hands on to the code after it. It stops where the site reads a local
//! that is not known.

use analysis::lazy::{Closure, Force, FrameUse, Inline, Known, Site, Slot};
use ir::link::Link;
use ir::*;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

/// A site that hands on more values than this is left alone.
const MAX_OUTPUTS: usize = 16;
/// Most frames then begin at one address, so that equal sites make equal probes.
const FRAME_ALIGNMENT: u64 = 1024;

pub(super) struct Probe {
    pub func: FuncId,
    /// The same, deeper in the stack.
    pub deeper: FuncId,
    /// The function that holds the site.
    pub origin: FuncId,
    /// Where the frame begins.
    pub base: u64,
    pub frame: FrameUse,
}

/// A copy of the module, with the probes and what they need.
pub(super) struct Bench {
    pub module: Module,
    /// The part of the linker's stack that is not in use.
    pub stack: Range<u64>,
    /// A probe calls this where it needs a value from its function.
    pub missing_argument: FuncId,
    /// Clears the outputs.
    pub reset: FuncId,
    pub outputs: Vec<GlobalId>,
    pub stack_pointer: Option<GlobalId>,
}

impl Bench {
    pub fn new(module: &Module, link: &Link) -> Bench {
        let top = link.stack_pointer.and_then(|global| module.globals.get(global)?.source.own()?.offset()).unwrap_or(0);
        let below = link.objects().map(|(_, object)| &object.extent).filter(|extent| extent.start < top);
        let stack = below.map(|extent| extent.end).max().unwrap_or(0).min(top)..top;

        let mut module = module.clone();
        let ty = GlobalType { content_type: ValType::I64, mutable: true, shared: false };
        let blank = Global { ty, source: Source::Own(ConstExpr::Const(Ty::I64, 0)) };
        let outputs: Vec<_> = (0..MAX_OUTPUTS).map(|_| module.globals.push(blank.clone())).collect();
        let clearing = outputs.iter().flat_map(|&output| [Op::Const(Ty::I64, 0), Op::GlobalSet(output)]);
        let reset = add_func(&mut module, Body { code: clearing.collect(), ..empty_body() });
        let missing_argument = add_func(&mut module, Body { code: Code::from_iter([Op::Unreachable]), ..empty_body() });
        let stack_pointer = link.stack_pointer.filter(|_| top > 0);
        Bench { module, stack, missing_argument, reset, outputs, stack_pointer }
    }

    /// Adds the probe of `site` to `probes`, unless one of them is the same. Fails if the site cannot run by itself.
    pub fn add(&mut self, site: &Site, force: &Force, probes: &mut Vec<Probe>) -> Option<()> {
        let frame = match force {
            Force::Call(..) => FrameUse::default(),
            Force::Closure(Closure { frame, .. }) | Force::Inline(Inline { frame, .. }) => frame.clone(),
        };
        let lowest = self.stack.end.checked_sub(frame.size.max(1)).map(|at| at / FRAME_ALIGNMENT * FRAME_ALIGNMENT);
        let base = lowest.filter(|&base| base >= self.stack.start).or((frame.size == 0).then_some(self.stack.end))?;
        let build = |base| Builder { bench: self, base, body: empty_body(), outputs: 0 }.build(site, force);
        let (body, deeper) = (build(base)?, build(base.saturating_sub(FRAME_ALIGNMENT).max(self.stack.start))?);

        let is_same = |probe: &&mut Probe| {
            let other = &self.module.bodies[probe.func];
            (&other.code[..], &other.jump_tables, &other.handlers)
                == (&body.code[..], &body.jump_tables, &body.handlers)
        };
        match probes.iter_mut().find(is_same) {
            Some(same) => {
                same.frame.variables.extend(frame.variables.iter());
                same.frame.captures_nothing &= frame.captures_nothing;
            }
            None => {
                let [func, deeper] = [body, deeper].map(|body| add_func(&mut self.module, body));
                probes.push(Probe { func, deeper, origin: site.func, base, frame });
            }
        }
        Some(())
    }

    /// Makes each function clear its frame. Padding that is copied from there would otherwise hold stale addresses,
    /// which keep their targets alive, compress badly, and make equal values look different.
    pub fn clear_frames(&mut self) {
        let Some(stack_pointer) = self.stack_pointer else { return };
        self.module.edit_bodies(|_, _, body| {
            let [Op::GlobalGet(global), size @ Op::Const(..), lower @ Op::Binary(_, BinOp::Sub), ..] = body.code[..]
            else {
                return false;
            };
            let mut edits = Edits::default();
            let clearing = [Op::GlobalGet(global), size, lower, Op::i32(0), size, Op::MemoryFill(Link::MEMORY)];
            clearing.into_iter().filter(|_| global == stack_pointer).for_each(|op| edits.insert_before(0, op));
            edits.apply(&mut body.code)
        });
    }
}

fn empty_body() -> Body {
    Body::new(&FuncType::new([], []))
}

fn add_func(module: &mut Module, body: Body) -> FuncId {
    let ty = module.intern_type(FuncType::new([], []));
    module.add_func(Func::new(ty, None), body)
}

struct Builder<'a> {
    bench: &'a Bench,
    base: u64,
    body: Body,
    /// How many of the bench's outputs are in use.
    outputs: usize,
}

/// The probe's copy of one of the site's locals.
#[derive(Clone, Copy)]
struct Variable {
    local: Local,
    /// Whether it has been set, unless it is known from the start.
    is_set: Option<Local>,
}

impl Builder<'_> {
    fn build(mut self, site: &Site, force: &Force) -> Option<Body> {
        self.set_stack_pointer(self.base);
        match force {
            Force::Call(callee, arguments) => {
                self.body.code.extend(arguments.iter().copied().chain([Op::Call(*callee)]));
                self.output_results(*callee)?;
            }
            Force::Closure(closure) => self.closure(closure),
            Force::Inline(inline) => self.inline(site, inline)?,
        }
        self.set_stack_pointer(self.bench.stack.end);
        Some(self.body)
    }

    fn address(&self, address: u64) -> Op {
        let ty = self.bench.module.memories[Link::MEMORY].index_ty();
        Op::Const(ty, ty.wrap(address as i64))
    }

    fn value(&self, known: Known) -> Op {
        match known {
            Known::Constant(op) => op,
            Known::Frame(offset) => self.address(self.base.wrapping_add_signed(offset)),
        }
    }

    fn set_stack_pointer(&mut self, address: u64) {
        if let Some(global) = self.bench.stack_pointer {
            self.body.code.extend([self.address(address), Op::GlobalSet(global)]);
        }
    }

    /// Moves the top operand to the next output.
    fn output(&mut self, ty: ValType) -> Option<()> {
        let widen = Op::Unary(Ty::I32, UnOp::ExtendU);
        match Ty::of(ty)? {
            Ty::I32 => self.body.code.push(widen),
            Ty::I64 => {}
            Ty::F32 => self.body.code.extend([Op::Unary(Ty::F32, UnOp::Reinterpret(Ty::I32)), widen]),
            Ty::F64 => self.body.code.push(Op::Unary(Ty::F64, UnOp::Reinterpret(Ty::I64))),
        }
        self.body.code.push(Op::GlobalSet(*self.bench.outputs.get(self.outputs)?));
        self.outputs += 1;
        Some(())
    }

    fn output_results(&mut self, func: FuncId) -> Option<()> {
        self.bench.module.signature_of(func).results().iter().rev().try_for_each(|&ty| self.output(ty))
    }

    fn closure(&mut self, closure: &Closure) {
        // The fast path then leaves what the slow one has to.
        closure.expected.iter().chain(&closure.captured).for_each(|slot| self.store(slot));

        let done = self.body.add_scope(Scope::VOID);
        self.body.code.push(Op::Block(done));
        self.body.code.extend(closure.test.iter().copied().chain([Op::BrIf(done)]));
        closure.slots.iter().for_each(|slot| self.store(slot));
        let arguments: Vec<_> = closure.arguments.iter().map(|&known| self.value(known)).collect();
        self.body.code.extend(arguments.into_iter().chain([Op::Call(closure.callee), Op::End(done)]));
    }

    fn store(&mut self, slot: &Slot) {
        let place = MemArg::new(Link::MEMORY, slot.offset, 0);
        self.body.code.extend([self.address(self.base), self.value(slot.value), Op::Store(slot.access, place)]);
    }

    fn inline(&mut self, site: &Site, inline: &Inline) -> Option<()> {
        let source = &self.bench.module.bodies[site.func];
        let (code, returns) = (&source.code[site.span.clone()], site.span.end == source.code.len());
        let mut variables = FxHashMap::default();
        for local in code.iter().filter_map(|op| op.local()) {
            if let Entry::Vacant(entry) = variables.entry(local) {
                entry.insert(self.variable(source.locals[local], inline.inputs.get(&local))?);
            }
        }

        // A branch out of the site leads to a trap.
        let done = self.body.add_scope(if returns { source.scopes[Label::FUNCTION] } else { Scope::VOID });
        let trap = self.body.add_scope(Scope::VOID);
        let mut labels = vec![trap; source.scopes.len()];
        labels[Label::FUNCTION] = done;
        self.body.code.extend([Op::Block(done), Op::Block(trap)]);
        for &label in &inline.outer {
            labels[label] = self.body.add_scope(Scope::VOID);
            self.body.code.push(Op::Block(labels[label]));
        }
        for &op in code {
            let mut leaves_with_values = false;
            source.for_each_target(op, |label| {
                let expected = if label == Label::FUNCTION { done } else { trap };
                let is_outside = labels[label] == expected;
                leaves_with_values |=
                    is_outside && source.scopes[label].branch_arity() != self.body.scopes[expected].branch_arity();
            });
            match op {
                _ if leaves_with_values => return None,
                Op::LocalGet(local) => self.get(variables[&local]),
                Op::LocalSet(local) | Op::LocalTee(local) => self.set(op, variables[&local]),
                Op::Return if returns => self.body.code.push(Op::Br(done)),
                Op::Return => self.body.code.push(Op::Unreachable),
                _ => {
                    let adopted = self.body.adopt(source, &mut labels, op);
                    self.body.code.push(adopted);
                }
            }
        }
        if !self.body.code.last()?.is_terminator() {
            self.body.code.push(Op::Br(done));
        }
        let unclosed = inline.unclosed.iter().map(|&label| labels[label]);
        self.body.code.extend(unclosed.chain([trap]).flat_map(|label| [Op::End(label), Op::Unreachable]));
        self.body.code.push(Op::End(done));

        if returns {
            // Several results would need a type for their block.
            return if self.body.scopes[done].results > 1 { None } else { self.output_results(site.func) };
        }
        for &local in &inline.outputs {
            self.get(variables[&local]);
            self.output(source.locals[local])?;
        }
        Some(())
    }

    fn variable(&mut self, ty: ValType, known: Option<&Known>) -> Option<Variable> {
        let local = ty.is_defaultable().then(|| self.body.add_local(ty))?;
        if let Some(&known) = known {
            self.body.code.extend([self.value(known), Op::LocalSet(local)]);
        }
        Some(Variable { local, is_set: known.is_none().then(|| self.body.add_local(ValType::I32)) })
    }

    fn get(&mut self, variable: Variable) {
        if let Some(is_set) = variable.is_set {
            let (known, missing) = (self.body.add_scope(Scope::VOID), Op::Call(self.bench.missing_argument));
            self.body.code.extend([Op::Block(known), Op::LocalGet(is_set), Op::BrIf(known), missing, Op::End(known)]);
        }
        self.body.code.push(Op::LocalGet(variable.local));
    }

    fn set(&mut self, mut op: Op, variable: Variable) {
        op.local_mut().into_iter().for_each(|local| *local = variable.local);
        self.body.code.push(op);
        if let Some(is_set) = variable.is_set {
            self.body.code.extend([Op::i32(1), Op::LocalSet(is_set)]);
        }
    }
}
