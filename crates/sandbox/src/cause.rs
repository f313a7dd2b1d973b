//! Why an entry is not baked whole, and what the user can do about it.

use crate::options::Options;
use crate::report::Stop;
use ir::*;
use toolchains::entries::{changes_the_instance, is_wasi};

#[derive(Clone, Debug)]
pub(crate) enum Cause {
    Import(FuncId),
    /// A WASI call that `--allow-wasi` alone does not grant, and the remedy.
    NotGranted(FuncId, &'static str),
    /// A use of something in [`Knowledge::unknown`](crate::prepare::knowledge::Knowledge::unknown).
    Unknown(Item),
    HostSettable(GlobalId),
    /// A byte of an imported memory that the module has not written.
    UnwrittenByte(MemoryId, u64),
    /// A byte of the exported variable of this name.
    HostVariable(String),
    /// An address outside all that the module laid out.
    HostAddress(u64),
    ImportedSize(MemoryId),
    Unsupported(String),
    Trap(String),
    Uncaught,
    Fuel(u64),
    Memory,
    Depth,
    /// The run failed only because the sandbox had allocated less memory than the module declares.
    ShortOfMemory,
    SegmentOutOfBounds,
    StartOnSharedMemory,
    RunsInEveryThread,
    DynamicallyLinked,
    /// Another export, or the start function, can run the entry.
    AnotherWayIn,
    Abandoned,
    /// Names the other entry.
    Nested(String),
    AfterNested(String),
    After(String),
    /// The result is larger than what it would remove, or would have been.
    DoesNotPay,
    Inexpressible,
}

pub(crate) const BAKE_ANYWAY: &str = "pass --strict to bake it anyway";
pub(crate) const PUT_TIME_FIRST: &str = "pass -O2 to put start-up time before size";
const LEAVE_IT: &str = "move that work to the end of start-up, or out of it";
const NOTHING_TO_DO: &str = "it runs at run time, as before";

impl Cause {
    pub fn explain(&self, module: &Module, options: &Options, call_chain: &[FuncId]) -> Stop {
        let name = |item| qualified_name(module, item);
        let (reason, remedy): (String, &str) = match *self {
            Cause::Import(func) => {
                (format!("calls the import {}", name(Item::Func(func))), import_remedy(module, func))
            }
            Cause::NotGranted(func, remedy) => (format!("calls the import {}", name(Item::Func(func))), remedy),
            Cause::Unknown(item) if module.import(item).is_some() => {
                (format!("uses the import {}", name(item)), "link statically, so that the module defines it")
            }
            Cause::Unknown(item) => (format!("uses {}, whose contents the build cannot know", name(item)), LEAVE_IT),
            Cause::HostSettable(global) => (
                format!("reads the global {}, which the host can set beforehand", name(Item::Global(global))),
                "write it before reading it, or keep it from the host",
            ),
            Cause::HostVariable(ref variable) => (
                format!("reads the exported variable {variable}, which the host can set beforehand"),
                "write it before reading it, or do not export it",
            ),
            Cause::HostAddress(address) => (
                format!("reads {address:#x}, which is outside the module's data and which the host can set beforehand"),
                "write it before reading it, or name the entry with --snapshot if the host sets nothing first",
            ),
            Cause::UnwrittenByte(memory, address) => (
                format!("reads {} at {address:#x}, which the module has not written", name(Item::Memory(memory))),
                "pass --zero-filled-memory if the host's memory is always blank",
            ),
            Cause::ImportedSize(memory) => (
                format!("depends on the size of the imported memory {}", name(Item::Memory(memory))),
                "link without --import-memory",
            ),
            Cause::Unsupported(ref what) => (format!("needs {what}, which the sandbox does not run"), LEAVE_IT),
            Cause::Trap(ref what) => (format!("traps: {what}"), "expect the same trap at run time"),
            Cause::Uncaught => ("throws an exception to the host".into(), "expect the same exception at run time"),
            Cause::Fuel(fuel) => (format!("runs more than {fuel} instructions"), "raise --fuel"),
            Cause::Memory | Cause::ShortOfMemory => {
                (format!("needs more than {} MiB of memory", options.memory_limit() >> 20), "raise --max-memory")
            }
            Cause::Depth => (format!("nests more than {} calls", options.depth_limit()), "raise --max-depth"),
            Cause::SegmentOutOfBounds => {
                ("never runs, as a segment is out of bounds".into(), "expect instantiation to trap")
            }
            Cause::StartOnSharedMemory => {
                ("depends on a start function that every thread runs on the shared memory".into(), NOTHING_TO_DO)
            }
            Cause::RunsInEveryThread => ("runs in every thread that shares the memory".into(), NOTHING_TO_DO),
            Cause::DynamicallyLinked => (
                "runs in a module that a loader links and writes to".into(),
                "link statically, without -pie, -shared or -sMAIN_MODULE",
            ),
            Cause::AnotherWayIn => (
                "can also be run by another export or by the start function, so the host may never call it".into(),
                "name it with --init if the host always calls it first",
            ),
            Cause::Abandoned => ("is part of a snapshot that failed".into(), NOTHING_TO_DO),
            Cause::Nested(ref other) => (
                format!("shares its work with {other}, and the host may call either"),
                "export only the one that the host calls",
            ),
            Cause::AfterNested(ref outer) => (
                format!("runs after {outer}, in whose place the host may call another entry"),
                "export only the one that the host calls",
            ),
            Cause::After(ref other) => {
                (format!("runs after {other}, which leaves work for run time"), "remove what stops that entry")
            }
            Cause::DoesNotPay if options.start_up_first => {
                ("is quicker to run than its result is to load".into(), BAKE_ANYWAY)
            }
            Cause::DoesNotPay => ("is smaller as code than as data".into(), PUT_TIME_FIRST),
            Cause::Inexpressible => (
                "leaves state that the output cannot hold, such as an exception, an open file, too many segments, or \
                 a snapshot of a shared memory"
                    .into(),
                "release it before the entry returns, raise --max-segments, or use --init for --snapshot",
            ),
        };
        Stop { reason, call_chain: abridged(module, call_chain), remedy: remedy.into(), is_expected: false }
    }
}

/// Deep recursion makes a chain of thousands, of which only the ends say anything.
fn abridged(module: &Module, chain: &[FuncId]) -> Vec<String> {
    const KEPT: usize = 12;
    let names = |funcs: &[FuncId]| funcs.iter().map(|&func| module.display_name(Item::Func(func))).collect();
    match chain.len().saturating_sub(2 * KEPT) {
        0 | 1 => names(chain),
        more => [names(&chain[..KEPT]), vec![format!("({more} more calls)")], names(&chain[KEPT + more..])].concat(),
    }
}

/// An import by the name that the host knows.
pub(crate) fn qualified_name(module: &Module, item: Item) -> String {
    module.import(item).map_or_else(|| module.display_name(item), |import| format!("{}.{}", import.module, import.name))
}

fn import_remedy(module: &Module, func: FuncId) -> &'static str {
    match &module.funcs[func].import {
        Some(import) if changes_the_instance(&import.name) => "that call has to happen at run time",
        Some(import) if is_wasi(&import.module) => "call it later",
        _ if module.signature_of(func).results().is_empty() => {
            "call it later, pass --replay-import if it changes nothing in the module, or stub it with --preload if the \
             host does not need it"
        }
        _ => "call it later, or freeze its answer with --preload",
    }
}
