//! Rewrites one function, adding the code by which the machine follows it.

use super::layout::{Request, lowered};
use super::lowering::Lowering;
use super::metering;
use super::shadow::Shadow;
use super::sites::Site;
use crate::prepare::imports::Treatment;
use ir::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) const I32: ValType = ValType::I32;

pub(super) struct Rewriter<'a> {
    pub shared: &'a Lowering<'a>,
    pub func: FuncId,
    pub source: &'a Body,
    pub out: Body,
    pub handlers: Handlers,
    pub shadow: Option<Shadow<'a>>,
    /// Where this frame is in the chain.
    pub chain_top: Local,
    scratch: Vec<Local>,
}

/// The exception handlers around the op that is being rewritten.
#[derive(Default)]
pub(super) struct Handlers {
    /// The blocks that an exception leaves, outermost first, each with the position of its `try`.
    pub active: Vec<(Label, u32)>,
    /// Where each scope opened, counting from 1.
    pub positions: FxHashMap<Label, u32>,
    pub tries: FxHashMap<Label, Try>,
}

pub(super) struct Try {
    /// The clauses of a `try_table`.
    pub clauses: Option<HandlersId>,
    /// Holds the exception for `rethrow`.
    pub caught: Local,
    /// The `if` of the arm that is being rewritten.
    pub arm: Option<Label>,
}

impl<'a> Rewriter<'a> {
    pub fn rewrite(shared: &'a Lowering<'a>, func: FuncId, sites: &[Arc<Site>]) -> Body {
        let (module, source) = (shared.module, &shared.module.bodies[func]);
        let mut out = if module.is_defined(func) {
            let (locals, scopes) = (source.locals.clone(), source.scopes.clone());
            Body { locals, scopes, jump_tables: source.jump_tables.clone(), ..Body::default() }
        } else {
            Body::new(module.signature_of(func))
        };
        out.code = Code::with_capacity(source.code.len() * 9 / 8 + 16);
        out.locals.iter_mut().for_each(|ty| *ty = lowered(*ty));
        for scope in &mut out.scopes {
            if let BlockType::Type(ty) = &mut scope.ty {
                *ty = lowered(*ty);
            }
        }
        let chain_top = out.add_local(I32);
        let mut rewriter = Rewriter {
            shared,
            func,
            source,
            out,
            handlers: Handlers::default(),
            shadow: None,
            chain_top,
            scratch: Vec::new(),
        };
        rewriter.join_chain();
        rewriter.begin_following();
        if module.is_defined(func) {
            rewriter.code(sites)
        } else {
            rewriter.import_stub()
        }
        rewriter.out
    }

    #[inline]
    pub fn emit<const N: usize>(&mut self, ops: [Op; N]) {
        ops.into_iter().for_each(|op| self.out.code.push(op));
    }

    /// Emits `then` to run if the operand is not zero.
    pub fn when(&mut self, then: impl FnOnce(&mut Self)) {
        let label = self.out.add_scope(Scope::VOID);
        self.emit([Op::If(label)]);
        then(self);
        self.emit([Op::End(label)]);
    }

    /// Pops operands of these types into locals that stay intact until the next spill.
    pub fn spill(&mut self, types: &[ValType]) -> Vec<Local> {
        let mut locals = Vec::new();
        for ty in types.iter().copied().map(lowered) {
            let free = self.scratch.iter().find(|&&local| self.out.locals[local] == ty && !locals.contains(&local));
            locals.push(free.copied().unwrap_or_else(|| {
                self.scratch.push(self.out.add_local(ty));
                self.scratch[self.scratch.len() - 1]
            }));
        }
        self.out.code.extend(locals.iter().rev().copied().map(Op::LocalSet));
        locals
    }

    pub fn reload(&mut self, locals: &[Local]) {
        self.out.code.extend(locals.iter().copied().map(Op::LocalGet));
    }

    /// Hands operands of these types to the machine with the request, and pushes its answers.
    pub fn ask(&mut self, request: Request, operands: &[ValType], answers: &[ValType]) {
        let layout = self.shared.layout;
        self.out.code.extend(operands.iter().rev().map(|&ty| Op::Call(layout.keep(ty))));
        self.emit([Op::Const(Ty::I64, request.pack()), Op::Call(layout.request())]);
        self.out.code.extend(answers.iter().map(|&ty| Op::Call(layout.take(ty))));
    }

    /// Like [`Self::ask`], with the values of `locals` for operands and no answers.
    pub fn show(&mut self, request: Request, locals: &[Local]) {
        for &local in locals.iter().rev() {
            self.emit([Op::LocalGet(local), Op::Call(self.shared.layout.keep(self.out.locals[local]))]);
        }
        self.ask(request, &[], &[]);
    }

    pub fn stop(&mut self, at: u32) {
        self.ask(Request::Stop(at), &[], &[]);
        self.emit([Op::Unreachable]);
    }

    /// wasmi has no backtraces, so each function notes itself.
    fn join_chain(&mut self) {
        let layout = self.shared.layout;
        self.emit([Op::GlobalGet(layout.chain_top), Op::i32(4), Op::Binary(Ty::I32, BinOp::Add)]);
        self.emit([Op::LocalTee(self.chain_top), Op::GlobalSet(layout.chain_top), Op::LocalGet(self.chain_top)]);
        self.emit([Op::i32(self.func.0 as i32), Op::Store(Access::whole(Ty::I32), MemArg::new(layout.chain, 0, 2))]);
    }

    fn import_stub(&mut self) {
        let params: Vec<_> = (0..self.chain_top.0).map(Local).collect();
        self.show(Request::Enter, &params);
        if let Some(position) = self.shared.imports.provided().position(|func| func == self.func) {
            self.reload(&params);
            self.emit([Op::Call(self.shared.layout.provider(position))]);
        } else if self.shared.imports.treatment(self.func) == Some(Treatment::Wasi) {
            self.emit([Op::Call(self.shared.layout.take(I32))]);
        } else if !self.shared.module.signature_of(self.func).results().is_empty() {
            self.emit([Op::Unreachable]);
        }
    }

    fn code(&mut self, sites: &[Arc<Site>]) {
        if self.shared.watch.funcs.contains(&self.func) {
            self.show(Request::Enter, &[]);
        }
        let is_traced = self.out.add_local(I32);
        if !sites.is_empty() {
            let trace_next = self.shared.layout.trace_next;
            self.emit([Op::GlobalGet(trace_next), Op::LocalSet(is_traced), Op::i32(0), Op::GlobalSet(trace_next)]);
        }
        self.begin_function();
        let regions = metering::regions(self.shared.module, self.source, &mut self.out);
        let (mut region, mut site) = (0, 0);
        for (at, &op) in self.source.code.iter().enumerate() {
            while let Some(&(_, marker)) = regions.get(region).filter(|(position, _)| *position == at) {
                self.emit([marker]);
                region += 1;
            }
            if sites.get(site).is_some_and(|site| site.at == at) {
                self.report_site(&sites[site], site as u32, is_traced);
                site += 1;
            }
            self.follow_before(at, op);
            self.op(at as u32, op);
            self.follow_after(op);
        }
        self.out.code.extend(regions[region..].iter().map(|&(_, end)| end));
        self.end_following();
        self.end_function();
    }

    fn report_site(&mut self, site: &Site, index: u32, is_traced: Local) {
        let stack = self.spill(&site.stack.iter().map(|operand| operand.ty.into()).collect::<Vec<_>>());
        self.emit([Op::LocalGet(is_traced)]);
        self.when(|this| {
            this.keep_tags(site);
            this.show(Request::Site(index), &[&site.locals[..], &stack].concat())
        });
        self.reload(&stack);
    }
}
