//! Follows a run, to show its progress, its timings and what each pass changed.

use crate::document::unified_diff;
use crate::files::print_to_stderr;
use ir::Module;
use serde::Serialize;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use wasm_preexec::{Allowance, Observer, Step};

pub struct Watch {
    progress: Option<Progress>,
    clock: Option<Clock>,
    /// The text after the last pass, if diffs are wanted.
    text: Option<String>,
}

/// What the user wants to see of a run.
pub struct Wishes {
    pub progress: bool,
    pub timings: bool,
    pub diffs: bool,
}

impl Watch {
    pub fn showing(wishes: Wishes) -> Watch {
        let shows_progress = wishes.progress && !wishes.diffs && std::io::stderr().is_terminal();
        Watch {
            progress: shows_progress.then(Progress::start),
            clock: wishes.timings.then(Clock::default),
            text: wishes.diffs.then(String::new),
        }
    }

    pub fn finish(self) -> Vec<Timing> {
        self.progress.into_iter().for_each(Progress::clear);
        self.clock.map_or_else(Vec::new, |clock| clock.timings)
    }
}

impl Observer for Watch {
    fn follows_each_pass(&self) -> bool {
        self.clock.is_some() || self.text.is_some()
    }

    fn before(&mut self, step: Step) -> Allowance {
        self.progress.iter().for_each(|progress| progress.show(step));
        self.clock.iter_mut().for_each(|clock| clock.start(step));
        Allowance::Whole
    }

    fn after(&mut self, step: Step, module: &Module, changed: bool) {
        self.clock.iter_mut().for_each(Clock::stop);
        if changed && let Some(text) = &mut self.text {
            let before = std::mem::replace(text, text_of(module));
            if step != Step::Read {
                print_to_stderr(&unified_diff((&format!("before {step}"), &before), (&format!("after {step}"), text)));
            }
        }
    }
}

/// Names every function after its place in the input, so that removing one does not change each later call.
fn text_of(module: &Module) -> String {
    let mut named = module.clone();
    for &func in module.funcs.ids() {
        named.names.entry(ir::Item::Func(func)).or_insert_with(|| format!("f{}", func.0));
    }
    let bytes = ir::write(&named, ir::WriteOptions { names: true }).bytes;
    let text = wasmprinter::print_bytes(bytes).unwrap_or_else(|error| format!(";; {error}\n"));
    text.lines().map(|line| without_index(line) + "\n").collect()
}

/// Drops the `(;12;)` that follows a function's name.
fn without_index(line: &str) -> String {
    let parts = line.split_once(" (;").and_then(|(head, rest)| Some((head, rest.split_once(";)")?.1)));
    match parts {
        Some((head, tail)) if head.contains("(func $") => format!("{head}{tail}"),
        _ => line.to_owned(),
    }
}

#[derive(Serialize)]
pub struct Timing {
    pub name: &'static str,
    pub runs: u32,
    /// Without the passes that ran within it.
    pub seconds: f64,
}

#[derive(Default)]
struct Clock {
    timings: Vec<Timing>,
    /// Each running step's place in `timings`, and its start.
    running: Vec<(usize, Instant)>,
}

impl Clock {
    fn start(&mut self, step: Step) {
        let at = self.timings.iter().position(|timing| timing.name == step.name()).unwrap_or_else(|| {
            self.timings.push(Timing { name: step.name(), runs: 0, seconds: 0.0 });
            self.timings.len() - 1
        });
        self.timings[at].runs += 1;
        self.running.push((at, Instant::now()));
    }

    fn stop(&mut self) {
        let (at, started) = self.running.pop().expect("a step has begun");
        let seconds = started.elapsed().as_secs_f64();
        self.timings[at].seconds += seconds;
        if let Some(&(outer, _)) = self.running.last() {
            self.timings[outer].seconds -= seconds;
        }
    }
}

/// A line that names the running step, once the run has taken long enough to wonder about.
struct Progress {
    steps: Sender<Step>,
    painter: JoinHandle<()>,
}

impl Progress {
    const TICK: Duration = Duration::from_millis(100);
    const DELAY: Duration = Duration::from_millis(500);

    fn start() -> Progress {
        let (steps, received) = mpsc::channel();
        let paint = move || {
            let (started, mut step, mut width) = (Instant::now(), Step::Read, 0);
            loop {
                match received.recv_timeout(Self::TICK) {
                    Ok(next) => step = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return print_to_stderr(&format!("\r{:width$}\r", "")),
                }
                if started.elapsed() > Self::DELAY {
                    let line = format!("{:5.1} s  {step}", started.elapsed().as_secs_f32());
                    width = line.len().max(width);
                    print_to_stderr(&format!("\r{line:width$}"));
                }
            }
        };
        Progress { steps, painter: thread::spawn(paint) }
    }

    fn show(&self, step: Step) {
        self.steps.send(step).ok();
    }

    fn clear(self) {
        drop(self.steps);
        self.painter.join().ok();
    }
}
