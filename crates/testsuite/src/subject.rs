//! What is done to a module.

use crate::chance::Chance;
use std::fmt;
use wasm_preexec::size::Metric;
use wasm_preexec::{Error, Level, Observer, Options, Step};

#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub level: Level,
    pub metric: Option<Metric>,
    /// With none, the whole pipeline runs.
    pub steps: Vec<Step>,
}

impl Subject {
    /// The pipeline, or steps in any order, so that each meets code that others would have cleaned up.
    pub fn from_seed(seed: u64) -> Subject {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let choices: Vec<_> = Step::optional().filter(|&step| step != Step::Minify && step != Step::Preexec).collect();
        let count = if rng.bool() { 0 } else { rng.u8(1..12) };
        let mut steps: Vec<_> = (0..count).map(|_| rng.pick(&choices)).collect();
        if count > 0 && rng.bool() {
            steps.insert(0, Step::Preexec);
        }
        // `StartUp` bakes whatever it can, which a small module seldom earns by size.
        let level = rng.pick(&[Level::Size, Level::Size, Level::StartUp]);
        Subject { level, metric: rng.bool().then_some(Metric::Raw), steps }
    }

    /// Reads a list as `--passes` takes it. A level, such as `-O3`, and a metric, such as `raw`, may be among the names.
    pub fn parse(list: &str) -> Result<Subject, String> {
        let mut subject = Subject::default();
        for word in list.split([',', ' ']).filter(|word| !word.is_empty()) {
            match word.strip_prefix("-O") {
                Some(level) => subject.level = level.parse()?,
                None if let Ok(metric) = word.parse() => subject.metric = Some(metric),
                None => subject.steps.push(word.parse().map_err(|error| format!("{word}: {error}"))?),
            }
        }
        Ok(subject)
    }

    /// Keeps names.
    pub fn apply(&self, input: &[u8], observer: &mut dyn Observer) -> Result<Vec<u8>, Error> {
        let passes = (!self.steps.is_empty()).then(|| self.steps.clone());
        let options =
            Options { level: self.level, metric: self.metric, passes, debug_info: true, ..Options::default() };
        Ok(wasm_preexec::optimize_observed(input, &options, observer)?.bytes)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self.level {
            Level::None => "-O0",
            Level::Speed => "-O1",
            Level::StartUp => "-O3",
            Level::Size => "-Oz",
        })?;
        if let Some(metric) = self.metric {
            write!(out, ",{}", metric.name())?;
        }
        self.steps.iter().try_for_each(|step| write!(out, ",{step}"))
    }
}
