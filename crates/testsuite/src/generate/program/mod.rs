//! Programs shaped like a compiler's output, so that the passes find work in them.
//!
//! Code is a function of the random state, so running a seed again repeats it. That gives common tails, repeated
//! sequences and near-identical functions. Each program also draws its own weights for the kinds of statement and
//! expression, since a fault often needs much of one thing and none of another.
//!
//! Every program ends: loops count down, and a function calls a later one only while a global's ration lasts.

mod calls;
mod control;
mod declarations;
mod exceptions;
mod expressions;
mod function;
mod state;
mod statements;

use super::Chance;
use crate::Engine;
use fastrand::Rng;
use function::Function;
use ir::*;

pub fn generate(mut rng: Rng, engine: Engine) -> Vec<u8> {
    let mut module = Module::default();
    let program = Program::declare(&mut module, &mut rng, engine);
    for (index, routine) in program.routines.iter().enumerate().skip(program.imports) {
        module.bodies[routine.id] = Function::generate(&program, &mut module, index);
    }
    write(&module, WriteOptions::default()).bytes
}

/// What the functions of a program share.
struct Program {
    engine: Engine,
    exceptions: Exceptions,
    /// Whether it goes beyond WebAssembly 1.0.
    is_modern: bool,
    /// The imports come first.
    routines: Vec<Routine>,
    imports: usize,
    /// Whether the first routine after them never returns.
    has_panic: bool,
    /// The routine in each slot of the table.
    slots: Vec<usize>,
    /// The routines from this one on are not in the table, and so may call through it.
    first_indirect_caller: usize,
    variables: Vec<Variable>,
    stack_pointer: GlobalId,
    /// How many more calls may recurse.
    ration: GlobalId,
    address_ty: Ty,
    tags: Vec<(TagId, Vec<Ty>)>,
    /// The seeds of the statements that recur throughout.
    phrases: [u64; 3],
    types: Weighted<Ty>,
    statements: Weighted<statements::Statement>,
    expressions: Weighted<expressions::Expression>,
    /// One in this many operations that can trap is left unguarded.
    trap_odds: u32,
    /// One in this many integers is the same long one.
    favourite_odds: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exceptions {
    None,
    Legacy,
    Tables,
}

#[derive(Clone)]
struct Routine {
    id: FuncId,
    ty: TypeId,
    /// A parameter with a seed is nearly always passed the constant that the seed gives.
    params: Vec<(Ty, Option<u64>)>,
    results: Vec<Ty>,
    /// Near-identical routines share this and the seed.
    first_of_family: usize,
    seed: u64,
}

#[derive(Clone, Copy)]
struct Variable {
    id: GlobalId,
    ty: Ty,
    is_read: bool,
    is_written: bool,
}

const MEMORY: MemoryId = MemoryId(0);
const TABLE: TableId = TableId(0);
const PASSIVE_DATA: DataId = DataId(0);
const PASSIVE_DATA_BYTES: i64 = 16;

/// Choices, each as many times as its weight.
struct Weighted<T>(Vec<T>);

impl<T: Copy> Weighted<T> {
    /// Leaves out some choices and boosts others. The first always stays.
    fn skewed(rng: &mut Rng, usual: &[(usize, T)]) -> Weighted<T> {
        let mut choices = vec![usual[0].1];
        for &(weight, choice) in usual {
            choices.extend(std::iter::repeat_n(choice, weight * rng.pick(&[0, 0, 1, 1, 1, 3])));
        }
        Weighted(choices)
    }

    fn pick(&self, rng: &mut Rng) -> T {
        rng.pick(&self.0)
    }
}

fn constant_bits(rng: &mut Rng, ty: Ty) -> i64 {
    ty.wrap(match ty {
        Ty::I32 | Ty::I64 => rng.integer(),
        Ty::F32 => (rng.float() as f32).to_bits().into(),
        Ty::F64 => rng.float().to_bits() as i64,
    })
}

fn signature(params: &[Ty], results: &[Ty]) -> FuncType {
    FuncType::new(params.iter().map(|&ty| ty.into()), results.iter().map(|&ty| ty.into()))
}
