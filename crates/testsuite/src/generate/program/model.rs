//! The state of the program and of the function that are being generated.

use crate::Engine;
use crate::chance::Chance;
use fastrand::Rng;
use ir::*;

/// The state of one function.
pub(super) struct Function<'a> {
    pub program: &'a Program,
    pub module: &'a mut Module,
    pub routine: &'a Routine,
    pub body: Body,
    pub rng: Rng,
    /// Decides where near-identical code differs. No seed is replayed on it.
    pub noise: Rng,
    /// The locals that any statement may read and write, by type.
    pub pool: [Vec<Local>; 4],
    /// The scopes that a branch may go to, with the values that it carries.
    pub targets: Vec<(Label, Vec<Ty>)>,
    /// The open scopes that a `rethrow` may name.
    pub catching: Vec<Label>,
    pub frame: Option<Local>,
}

/// It is given how much deeper it may nest.
pub(super) type Statement = fn(&mut Function, u32);

/// It is given its type, and how deep its operands may nest.
pub(super) type Expression = fn(&mut Function, Ty, u32);

/// What the functions of a program share.
pub(super) struct Program {
    pub engine: Engine,
    pub exceptions: Exceptions,
    /// Whether it goes beyond WebAssembly 1.0.
    pub is_modern: bool,
    /// The imports come first.
    pub routines: Vec<Routine>,
    pub imports: usize,
    /// Whether the first routine after them never returns.
    pub has_panic: bool,
    /// The routine in each slot of the table.
    pub slots: Vec<usize>,
    /// The routines from this one on are not in the table, and so may call through it.
    pub first_indirect_caller: usize,
    pub variables: Vec<Variable>,
    pub stack_pointer: GlobalId,
    /// How many more calls may recurse.
    pub ration: GlobalId,
    pub address_ty: Ty,
    pub tags: Vec<(TagId, Vec<Ty>)>,
    /// The seeds of the statements that recur throughout.
    pub phrases: [u64; 3],
    pub types: Weighted<Ty>,
    pub statements: Weighted<Statement>,
    pub expressions: Weighted<Expression>,
    /// One in this many operations that can trap is left unguarded.
    pub trap_odds: u32,
    /// One in this many integers is the same long one.
    pub favourite_odds: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exceptions {
    None,
    Legacy,
    Tables,
}

#[derive(Clone)]
pub(super) struct Routine {
    pub id: FuncId,
    pub ty: TypeId,
    /// A parameter with a seed is nearly always passed the constant that the seed gives.
    pub params: Vec<(Ty, Option<u64>)>,
    pub results: Vec<Ty>,
    /// Near-identical routines share this and the seed.
    pub first_of_family: usize,
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: GlobalId,
    pub ty: Ty,
    pub is_read: bool,
    pub is_written: bool,
}

pub(super) const MEMORY: MemoryId = MemoryId(0);
pub(super) const TABLE: TableId = TableId(0);
pub(super) const PASSIVE_DATA: DataId = DataId(0);
pub(super) const PASSIVE_DATA_BYTES: i64 = 16;

/// Choices, each as many times as its weight.
pub(super) struct Weighted<T>(Vec<T>);

impl<T: Copy> Weighted<T> {
    /// Leaves out some choices and boosts others. The first always stays.
    pub fn skewed(rng: &mut Rng, usual: &[(usize, T)]) -> Weighted<T> {
        let mut choices = vec![usual[0].1];
        for &(weight, choice) in usual {
            choices.extend(std::iter::repeat_n(choice, weight * rng.pick(&[0, 0, 1, 1, 1, 3])));
        }
        Weighted(choices)
    }

    pub fn pick(&self, rng: &mut Rng) -> T {
        rng.pick(&self.0)
    }
}

pub(super) fn constant_bits(rng: &mut Rng, ty: Ty) -> i64 {
    ty.wrap(match ty {
        Ty::I32 | Ty::I64 => rng.integer(),
        Ty::F32 => (rng.float() as f32).to_bits().into(),
        Ty::F64 => rng.float().to_bits() as i64,
    })
}

pub(super) fn signature(params: &[Ty], results: &[Ty]) -> FuncType {
    FuncType::new(params.iter().map(|&ty| ty.into()), results.iter().map(|&ty| ty.into()))
}
