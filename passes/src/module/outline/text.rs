//! The module's code as one string of tokens.

use analysis::body::fingerprint;
use analysis::body::heat::{Heat, heat_of_ops};
use analysis::calls::Calls;
use analysis::cost;
use ir::{Body, FuncId, Module, Op, Ty};

/// The longest run, in ops.
pub(super) const LONGEST: usize = 48;

/// An op's size and arity, and what tells it from others: a hash, or for a local its type and how many ops ago it was
/// last named. Runs that use different locals in the same way thus have the same tokens.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Token(pub u32);

impl Token {
    /// An op that no run may hold.
    pub const BARRIER: Token = Token(0);
    const NAMES_LOCAL: u32 = 1 << 9;
    const IDENTITY: u32 = 10;
    const DISTANCE: u32 = Token::IDENTITY + 2;

    fn new(size: usize, (pops, pushes): (usize, usize), identity: u32) -> Token {
        let shape = (size | pops << 4 | pushes << 8) as u32;
        if pops < 16 && pushes < 2 { Token(shape | identity << Token::IDENTITY) } else { Token::BARRIER }
    }

    pub fn size(self) -> usize {
        self.0 as usize & 15
    }

    pub fn arity(self) -> (usize, usize) {
        (self.0 as usize >> 4 & 15, self.0 as usize >> 8 & 1)
    }

    fn names_local(self) -> bool {
        self.0 & Token::NAMES_LOCAL != 0
    }

    pub fn writes_local(self) -> bool {
        self.names_local() && self.arity().0 == 1
    }

    pub fn reads_new_local(self) -> bool {
        self.names_local() && self.arity().0 == 0 && self.0 >> Token::DISTANCE == 0
    }
}

pub(super) struct Text {
    pub tokens: Vec<Token>,
    pub heat: Vec<Heat>,
    /// Where each function starts.
    funcs: Vec<(u32, FuncId)>,
}

impl Text {
    pub fn of(module: &Module) -> Text {
        let (order, heat) = rayon::join(|| Calls::of(module).bottom_up(module), || heat_of_ops(module));
        let mut is_recursive = vec![false; module.bodies.len()];
        order.into_iter().for_each(|(func, recursive)| is_recursive[func] = recursive);
        // A frame more in each turn of a recursion could overflow the stack.
        let mut tokens = module.map_bodies(|func, body| {
            tokens(module, body, &heat[func], |callee| is_recursive[callee] && is_recursive[func])
        });
        let length = tokens.iter().map(|tokens| tokens.len() + 1).sum();
        let mut text = Text { tokens: Vec::with_capacity(length), heat: Vec::with_capacity(length), funcs: Vec::new() };
        for func in module.defined_funcs() {
            text.funcs.push((text.tokens.len() as u32, func));
            text.tokens.extend(std::mem::take(&mut tokens[func]).into_iter().chain([Token::BARRIER]));
            text.heat.extend(heat[func].iter().chain([&Heat::Hot]));
        }
        text
    }

    /// The token at `offset` in the run from `start`, to which a local that was last named before the run is new.
    #[inline]
    pub fn token(&self, start: u32, offset: usize) -> Token {
        let token = self.tokens[start as usize + offset];
        let is_new = token.names_local() && (token.0 >> Token::DISTANCE) as usize > offset;
        if is_new { Token(token.0 % (1 << Token::DISTANCE)) } else { token }
    }

    pub fn locate(&self, position: u32) -> (FuncId, usize) {
        let (start, func) = self.funcs[self.funcs.partition_point(|&(start, _)| start <= position) - 1];
        (func, (position - start) as usize)
    }
}

fn tokens(module: &Module, body: &Body, heat: &[Heat], must_stay: impl Fn(FuncId) -> bool) -> Vec<Token> {
    let mut last_named = vec![None; body.locals.len()];
    // A handler would see the local unwritten.
    let catches = body.code.iter().any(|op| matches!(op, Op::Try(_) | Op::TryTable(..)));
    let token = |(at, &op): (usize, &Op)| match op {
        _ if heat[at] == Heat::Hot || op.is_control() => Token::BARRIER,
        Op::LocalTee(_) if catches => Token::BARRIER,
        Op::LocalGet(local) | Op::LocalTee(local) => Ty::of(body.locals[local]).map_or(Token::BARRIER, |ty| {
            let distance = last_named[local].replace(at).map(|last| at - last).filter(|&distance| distance < LONGEST);
            let identity = (distance.unwrap_or(0) as u32) << 2 | ty as u32;
            Token(Token::new(cost::LOCAL, module.arity(body, op), identity).0 | Token::NAMES_LOCAL)
        }),
        Op::LocalSet(_) | Op::Opaque(_) => Token::BARRIER,
        Op::Call(callee) if must_stay(callee) => Token::BARRIER,
        _ => Token::new(cost::op(module, body, op), module.arity(body, op), fingerprint::of_op(op) as u32),
    };
    body.code.iter().enumerate().map(token).collect()
}
