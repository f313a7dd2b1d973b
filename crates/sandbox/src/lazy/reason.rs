//! Why a static is left for run time, and what its author could change.

use crate::cause::Cause;
use crate::options::Options;
use crate::report::Stop;
use analysis::lazy::EarlyUse;
use ir::{FuncId, Item, Module, SymbolId};
use toolchains::entries::REGISTER_DESTRUCTOR;
use toolchains::lazy::source_name;

#[derive(Clone)]
pub(super) enum Reason {
    /// Its run showed it to be no lazy static at all.
    NotLazy,
    Kept,
    SharedMemory,
    /// Code may look at it, or fill it, without forcing it.
    Unforced(EarlyUse),
    /// These name the function that holds the site.
    Argument(FuncId),
    Entangled(FuncId),
    Differs(FuncId, FuncId),
    /// With the call chain.
    Stopped(Cause, Vec<FuncId>),
    Writes(SymbolId, EarlyUse),
    Reads(SymbolId),
    /// With the guard of the static that owns the block, unless start-up made it.
    UsesHeapOf(Option<SymbolId>),
    UsesItem(Item),
    UsesLayout,
    HoldsStackAddress,
    TooLarge,
    /// With the guard of the other static.
    Needs(SymbolId),
    DoesNotPay,
    /// It does not pay, since no code would go.
    MayBeReset,
}

const NOTHING_TO_DO: &str = "it is forced at run time, as before";

impl Reason {
    pub fn explain(&self, module: &Module, options: &Options) -> Stop {
        let func = |func: FuncId| module.display_name(Item::Func(func));
        let object = |id: SymbolId| module.link.as_ref().map(|link| source_name(&link.symbols[id].name));
        let object = |id: SymbolId| object(id).unwrap_or_default();
        let user = |early: EarlyUse| match early {
            EarlyUse::In(user) => func(user),
            EarlyUse::Anywhere => "whatever holds its address".into(),
        };
        let (reason, remedy): (String, &str) = match *self {
            Reason::NotLazy => ("does not settle after its first use".into(), NOTHING_TO_DO),
            Reason::Kept => ("is named by --keep-lazy".into(), NOTHING_TO_DO),
            Reason::SharedMemory => ("is in a memory that is imported or shared".into(), NOTHING_TO_DO),
            Reason::Unforced(early) => (
                format!("may be looked at or set before it is forced, by {}", user(early)),
                "reach it only through one accessor that forces it",
            ),
            Reason::Argument(site) => (
                format!("takes a value from {}", func(site)),
                "build it from constants alone, in a function without parameters",
            ),
            Reason::Entangled(site) => (
                format!("shares variables or control flow with the rest of {}", func(site)),
                "force it in an accessor of its own that is never inlined",
            ),
            Reason::Differs(one, other) => (
                format!("does not come out the same in {} and in {}", func(one), func(other)),
                "force it in one accessor that is never inlined",
            ),
            Reason::Stopped(ref cause, ref chain) => {
                let stop = cause.explain(module, options, chain);
                // No flag answers an import here: the call may never be made.
                let is_import = matches!(cause, Cause::Import(_));
                return Stop {
                    remedy: if is_import { "make that call elsewhere".into() } else { stop.remedy },
                    ..stop
                };
            }
            Reason::Writes(_, EarlyUse::In(user)) if func(user) == REGISTER_DESTRUCTOR => (
                "has a destructor, which runs at exit only if it was forced".into(),
                "mark it [[clang::no_destroy]], or compile with -fno-c++-static-destructors",
            ),
            Reason::Writes(id, early) => (
                format!("writes {}, which {} may use beforehand", object(id), user(early)),
                "keep all that the initializer writes inside the static",
            ),
            Reason::Reads(id) => (format!("reads {}, which may change", object(id)), "build it from constants alone"),
            Reason::UsesHeapOf(Some(owner)) => (
                format!("uses the heap blocks of {}, which other code may change", object(owner)),
                "build both in one static",
            ),
            Reason::UsesHeapOf(None) => {
                ("uses heap blocks that start-up made, which may change".into(), "build it from constants alone")
            }
            Reason::UsesItem(item) => {
                (format!("uses {}, which may change", module.display_name(item)), "build it from constants alone")
            }
            Reason::UsesLayout => (
                "uses the size of the memory, or bytes that belong to no object and no block of dlmalloc's".into(),
                "allocate with the default allocator",
            ),
            Reason::HoldsStackAddress => ("holds an address in the stack".into(), "keep that apart from the static"),
            Reason::TooLarge => {
                ("would hold much of the memory, although it may never be forced".into(), NOTHING_TO_DO)
            }
            Reason::Needs(other) => (format!("forces {}, which is not baked", object(other)), "see to that static"),
            Reason::MayBeReset => (
                "would keep its initializer, since nothing shows that its guard is never reset".into(),
                "in Rust use a LazyLock, or pass --never-reset with its name if that is so",
            ),
            Reason::DoesNotPay if options.start_up_first => {
                ("is quicker to build than its value is to load".into(), NOTHING_TO_DO)
            }
            Reason::DoesNotPay => return Cause::DoesNotPay.explain(module, options, &[]),
        };
        Stop { reason, call_chain: Vec::new(), remedy: remedy.into(), is_expected: false }
    }
}
