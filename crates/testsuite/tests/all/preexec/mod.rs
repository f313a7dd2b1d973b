//! Pre-execution, tested by running the input and the output against the same scripted host.

mod cuts;
mod entries;
mod generated;
mod host;
mod lowering;
mod outside;
mod state;
mod wizer;

use clap::Parser;
use wasm_preexec::{Baked, Options, PreexecReport};

/// Stands for `WORK` in a test's module: a function that is larger than its result.
const WORK: &str = "(func $work (result i32) (local $x i32) (local $n i32)
    (local.set $x (i32.const 987654321))
    (loop $again
      (local.set $x (i32.xor (i32.rotl (local.get $x) (i32.const 5)) (i32.mul (local.get $n) (i32.const 40503111))))
      (local.set $x (i32.add (local.get $x) (i32.shr_u (local.get $x) (i32.const 13))))
      (br_if $again (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 300))))
    (i32.rem_u (local.get $x) (i32.const 1000)))";

struct Trial {
    input: Vec<u8>,
    output: Vec<u8>,
    report: PreexecReport,
}

/// Runs the command line's pipeline on the fields of a module.
fn try_bake(flags: &str, fields: &str) -> Result<Trial, String> {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }
    let options = Flags::parse_from(["test"].into_iter().chain(flags.split_whitespace())).options;
    let input = wat::parse_str(format!("(module {})", fields.replace("WORK", WORK))).unwrap();
    let optimized = wasm_preexec::optimize(&input, &options).map_err(|error| error.to_string())?;
    Ok(Trial { input, output: optimized.bytes, report: optimized.report.preexec })
}

#[track_caller]
fn bake(flags: &str, fields: &str) -> Trial {
    try_bake(flags, fields).unwrap()
}

#[track_caller]
fn assert_refused(flags: &str, fields: &str, message: &str) {
    let error = try_bake(flags, fields).err().expect("the build should fail");
    assert!(error.contains(message), "{error}");
}

impl Trial {
    /// How far each entry is baked.
    #[track_caller]
    fn baked(&self, expected: &[Baked]) -> &Trial {
        let extents: Vec<_> = self.report.entries.iter().map(|entry| entry.baked).collect();
        assert_eq!(extents, expected, "{:#?}", self.report);
        self
    }

    /// The first stop says this.
    #[track_caller]
    fn stops(&self, text: &str) -> &Trial {
        let stop = self.report.entries.iter().find_map(|entry| entry.stop.as_ref()).expect("an entry should stop");
        assert!(stop.to_string().contains(text), "{stop}");
        self
    }

    /// A host that follows `script` sees no difference.
    #[track_caller]
    fn same(&self, script: &str) -> &Trial {
        assert_eq!(host::run(&self.output, script).events, host::run(&self.input, script).events);
        self
    }

    /// The output's answer to the last step of `script`.
    #[track_caller]
    fn answers(&self, script: &str, expected: &str) -> &Trial {
        assert_eq!(host::run(&self.output, script).answer, expected);
        self
    }

    #[track_caller]
    fn work_is_gone(&self) -> &Trial {
        let text = testsuite::text(&self.output);
        assert!(!text.contains("987654321"), "{text}");
        self
    }
}
