//! The differential fuzzer.

use clap::Parser;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Mutex, Once};
use testsuite::{Case, Engine, Generator, Subject, Verdict, parse_seeds, text};
use wasm_preexec::{Observer, Step};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Optimizes generated modules, runs them before and after, and reduces those that differ.
#[derive(Parser)]
struct Arguments {
    /// One seed, or a range such as 0..100000.
    #[arg(value_parser = parse_seeds, default_value = "0..2000")]
    seeds: Range<u64>,
    #[arg(long, value_enum, default_value = "program")]
    generator: Generator,
    #[arg(long, value_enum, default_value = "wasmi")]
    engine: Engine,
    /// Passes such as `-O3,inline,dce`, or a level alone for the pipeline. Without it, each seed picks its own.
    #[arg(long, value_parser = Subject::parse, allow_hyphen_values = true)]
    passes: Option<Subject>,
    /// Checks this .wat or .wasm file instead.
    #[arg(long)]
    file: Option<PathBuf>,
    /// Prints each module instead of checking it.
    #[arg(long)]
    print: bool,
    /// Stops after this many faults. Only the first that is blamed on each pass is reduced and shown.
    #[arg(long, default_value = "1")]
    faults: usize,
    #[arg(long, short, default_value = "1")]
    jobs: usize,
}

#[derive(Default)]
struct Tally {
    same: usize,
    not_run: usize,
    /// By pass, how many modules it changed. One that seldom does is hardly tested.
    changes: BTreeMap<&'static str, usize>,
    /// The seeds that fail, by the name of the first bad pass.
    faults: BTreeMap<&'static str, Vec<u64>>,
}

#[derive(Default)]
struct Changers(BTreeSet<&'static str>);

impl Observer for Changers {
    fn after(&mut self, step: Step, _: &ir::Module, changed: bool) {
        self.0.extend(step.pass().filter(|_| changed).map(|pass| pass.name));
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    // Reducing a panic repeats it thousands of times.
    let (report_panic, first) = (std::panic::take_hook(), Once::new());
    std::panic::set_hook(Box::new(move |panic| first.call_once(|| report_panic(panic))));
    let file = arguments.file.as_ref().map(wat::parse_file).transpose()?;
    let seeds = if file.is_some() { 0..1 } else { arguments.seeds.clone() };
    let tally = Mutex::new(Tally::default());
    let check = |seed| {
        let input = file.clone().or_else(|| arguments.generator.generate(seed, arguments.engine))?;
        if arguments.print {
            print!("{}", text(&input));
            return None;
        }
        let subject = arguments.passes.clone().unwrap_or_else(|| Subject::from_seed(seed));
        record(seed, &Case { input, subject, engine: arguments.engine }, &tally)
            .filter(|&faults| faults >= arguments.faults)
    };
    // A pool of one thread for each job, so that no module waits for another's functions.
    std::thread::scope(|scope| {
        for job in 0..arguments.jobs {
            let mut share = seeds.clone().skip(job).step_by(arguments.jobs);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
            scope.spawn(move || pool.install(|| share.find_map(check)));
        }
    });

    if arguments.print {
        return Ok(ExitCode::SUCCESS);
    }
    let Tally { same, not_run, changes, faults } = tally.into_inner()?;
    eprintln!("modules changed by each pass: {changes:?}");
    faults.iter().for_each(|(pass, seeds)| eprintln!("{pass} fails on seeds {seeds:?}"));
    eprintln!("{same} behave the same, {not_run} could not run, {} fail", faults.values().flatten().count());
    Ok(if faults.is_empty() && same > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// After a fault, returns how many there have been.
fn record(seed: u64, case: &Case, tally: &Mutex<Tally>) -> Option<usize> {
    let mut changers = Changers::default();
    let verdict = case.check_under(&mut changers);
    let mut tally = tally.lock().expect("no panic is left uncaught");
    changers.0.into_iter().for_each(|pass| *tally.changes.entry(pass).or_default() += 1);
    match verdict {
        Verdict::Same => tally.same += 1,
        Verdict::NotRun(reason) => {
            tally.not_run += 1;
            if tally.not_run == 1 {
                eprintln!("seed {seed} could not run: {reason}");
            }
        }
        Verdict::Fault(_) => {
            let seeds = tally.faults.entry(case.isolated().0.name()).or_default();
            seeds.push(seed);
            if seeds.len() == 1 {
                println!("seed {seed}, {}", case.explain());
            }
            return Some(tally.faults.values().flatten().count());
        }
    }
    None
}
