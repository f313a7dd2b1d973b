//! The pipeline: read, pre-execute, see through memory, minify, write, validate.

use crate::steps::Tracker;
use crate::{Error, Observer, Optimized, Options, Report, Step, customs, growth};
use ir::Module;
use passes::{Allowance, Runner};
use size::{SymbolMap, Symbols};
use std::panic::{AssertUnwindSafe, catch_unwind};
use toolchains::{bindgen, emscripten, rust};

pub(crate) fn optimize_module(
    input: &[u8],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized, Error> {
    let mut run = Run::new(options, Tracker::new(observer));
    let bytes = match run.catching_panics(input) {
        // Only now is it worth the time to find out which step made the module invalid.
        Err(error @ Error::Internal { step: Step::Validate, .. }) if !run.tracker.limited => {
            return Err(Run::new(options, Tracker::validating(&mut ())).catching_panics(input).err().unwrap_or(error));
        }
        outcome => outcome?,
    };

    let may_grow = options.may_grow() || run.tracker.limited || run.report.preexec.may_grow;
    if may_grow || !growth::has_grown(input, &bytes, options, run.report.preexec.baked_anything()) {
        run.report.notes.extend(run.advice);
        let symbol_map = run.symbols.map(|it| SymbolMap::new(vec![it]));
        return Ok(Optimized { bytes, symbol_map, source_map: run.source_map, report: run.report });
    }
    if !run.report.preexec.baked_anything() {
        let mut kept = unchanged(input, options)?;
        kept.report.preexec = run.report.preexec;
        kept.report.notes.extend(run.advice);
        return Ok(kept);
    }
    // Pre-execution bakes by an estimate, which was wrong.
    let mut unbaked = optimize_module(input, &Options { no_preexec: true, ..options.clone() }, observer)?;
    unbaked.report.notes.push("nothing is baked, since that made the module bigger; -O2 bakes it anyway".into());
    Ok(unbaked)
}

struct Run<'a> {
    options: &'a Options,
    tracker: Tracker<'a>,
    module: Module,
    report: Report,
    symbols: Option<Symbols>,
    source_map: Option<String>,
    dead_data: debug::DeadData,
    /// The notes that hold even if the input is kept.
    advice: Vec<String>,
}

impl<'a> Run<'a> {
    fn new(options: &'a Options, tracker: Tracker<'a>) -> Run<'a> {
        let symbols = options.symbol_map.then(Symbols::default);
        Run {
            options,
            tracker,
            module: Module::default(),
            report: Report::default(),
            symbols,
            source_map: None,
            dead_data: Default::default(),
            advice: Vec::new(),
        }
    }

    fn catching_panics(&mut self, input: &[u8]) -> Result<Vec<u8>, Error> {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.all(input)));
        outcome.unwrap_or_else(|panic| Err(self.tracker.blame(&self.module, panic)))
    }

    fn all(&mut self, input: &[u8]) -> Result<Vec<u8>, Error> {
        self.tracker.begin(Step::Read);
        self.read(input)?;
        self.tracker.end(&self.module, true);
        let emcc = self.options.for_emcc.map(|imports| emscripten::Expectations::of(&self.module, imports));

        for step in self.options.plan()? {
            // Only the steps before this one need addresses to be symbolic.
            if step == Step::Minify {
                self.forget_link();
            }
            self.transform(step)?;
        }

        self.tracker.begin(Step::Write);
        self.forget_link();
        self.advice.extend(passes::advice(&self.module, &self.options.pass_settings()));
        if let Some(expectations) = emcc {
            expectations.meet(&mut self.module);
        }
        let output = self.write(input);
        self.tracker.end(&self.module, false);

        self.tracker.begin(Step::Validate);
        ir::validate(&output).map_err(Error::invalid_output)?;
        self.tracker.end(&self.module, false);
        Ok(output)
    }

    fn read(&mut self, input: &[u8]) -> Result<(), Error> {
        let origins = self.options.wanted_descriptions().needs_origins(input);
        self.module = ir::read(input, ir::ReadOptions { origins })?;
        customs::check_finished(&self.module)?;
        self.recover_link(input)?;
        self.module.customs.retain(|custom| customs::is_copied(&custom.name, self.options));
        analysis::fixed_accesses::correct_link(&mut self.module);
        if self.options.trust_rust_vtables {
            rust::find_vtables(&mut self.module);
        }
        Ok(())
    }

    fn recover_link(&mut self, input: &[u8]) -> Result<(), Error> {
        let path = self.options.linked.as_deref();
        let failure = |cause: &dyn std::fmt::Display| {
            Error::Options(format!("--linked {}: {cause}", path.unwrap_or("".as_ref()).display()))
        };
        let linked = path.map(std::fs::read).transpose().map_err(|cause| failure(&cause))?;
        bindgen::recover_link(&mut self.module, input, linked.as_deref()).map_err(|cause| failure(&Error::from(cause)))
    }

    fn transform(&mut self, step: Step) -> Result<(), Error> {
        let (module, settings) = (&mut self.module, self.options.pass_settings());
        if let Step::Pass(pass) = step {
            Runner::new(&settings, &mut self.tracker).run(pass, module);
            return Ok(());
        }
        if self.tracker.begin(step) == Allowance::Nothing {
            return Ok(());
        }
        let runner = &mut Runner::new(&settings, &mut self.tracker);
        match step {
            Step::Preexec => {
                passes::prune(module, runner);
                let bake = |module: &mut Module| sandbox::preexecute(module, &self.options.preexec_settings());
                self.report.preexec = bindgen::past_table_setup(module, bake)?;
            }
            Step::SeeThrough => {
                self.report.memory = passes::see_through(module, runner);
                self.report.notes.extend(self.report.memory.notes());
            }
            Step::Minify => passes::minify(module, runner),
            _ => return Err(Error::Options(format!("{step} is not a pass"))),
        }
        self.tracker.end(module, true);
        Ok(())
    }

    fn forget_link(&mut self) {
        if let (Some(symbols), Some(_)) = (&mut self.symbols, &self.module.link) {
            symbols.record_uses(&self.module);
        }
        if self.module.link.is_some() {
            self.dead_data = self.options.wanted_descriptions().dead_data(&self.module);
        }
        self.module.forget_link();
    }

    fn write(&mut self, input: &[u8]) -> Vec<u8> {
        let encoded = ir::write(&self.module, ir::WriteOptions { names: self.options.debug_info });
        self.symbols.iter_mut().for_each(|symbols| symbols.record_output(&self.module, &encoded));
        let described = self.options.wanted_descriptions().describe(input, &self.module, &self.dead_data, encoded);
        self.module = Module::default();
        self.source_map = described.source_map;
        self.report.notes.extend(described.notes);
        described.bytes
    }
}

/// The input's own code and data, to which its debug information still applies.
fn unchanged(input: &[u8], options: &Options) -> Result<Optimized, Error> {
    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    let wanted = options.wanted_descriptions();
    for section in size::sections(input) {
        if !section.is_custom() || customs::is_copied(section.name, options) || wanted.includes(section.name) {
            bytes.extend(&input[section.range]);
        }
    }
    let debug::Described { bytes, source_map, .. } = wanted.describe_unchanged(input, bytes);
    let note = "the input's code and data are kept as they are, since the rewritten ones were no smaller";
    let symbol_map =
        options.symbol_map.then(|| Symbols::of_unchanged(input)).transpose()?.map(|it| SymbolMap::new(vec![it]));
    Ok(Optimized { bytes, symbol_map, source_map, report: Report { notes: vec![note.into()], ..Report::default() } })
}
