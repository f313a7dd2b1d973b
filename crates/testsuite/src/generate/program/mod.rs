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
mod model;
mod state;
mod statements;

use crate::Engine;
use fastrand::Rng;
use ir::*;
use model::{Function, Program};

pub fn generate(mut rng: Rng, engine: Engine) -> Vec<u8> {
    let mut module = Module::default();
    let program = Program::declare(&mut module, &mut rng, engine);
    for (index, routine) in program.routines.iter().enumerate().skip(program.imports) {
        module.bodies[routine.id] = Function::generate(&program, &mut module, index);
    }
    write(&module, WriteOptions::default()).bytes
}
