//! One run of the start-up code, with the moment of it that pays best.

use super::choose::Choice;
use super::timeline::Timeline;
use crate::error::Error;
use crate::options::Options;
use crate::prepare::entries::Entry;
use crate::prepare::grants::Grants;
use crate::prepare::imports::Imports;
use crate::prepare::knowledge::Knowledge;
use crate::run::instance;
use crate::run::recorder::Recorder;
use crate::run::recording::{Halt, Nesting, Recording};
use ir::Module;

pub(crate) struct Plan<'a> {
    pub entries: &'a [Entry],
    pub options: &'a Options,
    pub knowledge: Knowledge,
    pub recording: Recording,
    pub nesting: Option<Nesting>,
    pub choice: Choice,
}

impl<'a> Plan<'a> {
    pub fn new(module: &Module, entries: &'a [Entry], options: &'a Options) -> Result<Self, Error> {
        let engine = &instance::engine(options);
        let (imports, grants) = (&Imports::new(module, options, engine)?, &Grants::new(options)?);
        let (knowledge, (recording, nesting)) = match Knowledge::new(module, entries, options) {
            Ok(knowledge) => {
                let recorded =
                    Recorder { module, options, knowledge: &knowledge, entries, imports, grants, engine }.record()?;
                (knowledge, recorded)
            }
            Err(cause) => (
                Knowledge { shared: None, ..Knowledge::of_code(module) },
                (Recording { halt: Some(Halt::before(0, cause)), ..Recording::default() }, None),
            ),
        };
        let plan = Plan { entries, options, knowledge, recording, nesting, choice: Choice::default() };
        Ok(Plan { choice: plan.timeline().choose(module), ..plan })
    }

    pub fn timeline(&self) -> Timeline<'_> {
        Timeline {
            knowledge: &self.knowledge,
            entries: self.entries,
            recording: &self.recording,
            nesting: self.nesting,
            options: self.options,
        }
    }
}
