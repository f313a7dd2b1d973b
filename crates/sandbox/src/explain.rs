//! Says what became of each entry, and whether the options accept that.

use crate::bake::choose::Choice;
use crate::bake::timeline::Timeline;
use crate::cause::{BAKE_ANYWAY, Cause, PUT_TIME_FIRST};
use crate::error::Error;
use crate::options::Options;
use crate::prepare::entries::Entry;
use crate::prepare::grants::{Grants, LATER};
use crate::report::{Baked, EntryReport, Report, Stop};
use crate::run::recording::{Event, Halt};
use ir::Module;
use toolchains::entries::{CONSTRUCTORS, WASI, named_func};

/// If at least this many instructions before a halt are left unbaked, the halt is not the reason.
const NOTABLE_WORK: u64 = 10_000;

pub(crate) fn report(module: &Module, timeline: &Timeline, choice: &Choice) -> Report {
    let Timeline { entries, recording, options, .. } = *timeline;
    let baked = &recording.moments[..choice.moment.map_or(0, |last| last + 1)];
    let bakes_nested = choice.moment.is_some_and(|last| timeline.bakes_nested(last));
    let mut report = Report { estimated_growth: choice.growth, ..Report::default() };
    let mut unfinished: Option<&Entry> = None;
    for (position, entry) in entries.iter().enumerate().filter(|&(position, _)| !timeline.stays_as_code(position)) {
        let moments = || baked.iter().filter(|moment| moment.entry == position);
        let is_inner = timeline.nesting.is_some_and(|nesting| nesting.inner == position);
        let extent = match moments().next_back().map(|moment| &moment.event) {
            Some(Event::End(_)) => Baked::Whole,
            Some(_) => Baked::Part,
            None if is_inner && bakes_nested => Baked::Whole,
            None => Baked::Nothing,
        };
        let stop = (extent != Baked::Whole).then(|| stop_of(module, timeline, choice, position, unfinished));
        unfinished = unfinished.or(stop.as_ref().map(|_| entry));
        report.may_grow |= extent != Baked::Nothing && (entry.is_snapshot() || !options.puts_size_first());
        report.entries.push(EntryReport {
            name: entry.name().into(),
            baked: extent,
            instructions: moments().next_back().map_or(0, |moment| moment.instructions),
            replayed_calls: moments().filter(|moment| matches!(moment.event, Event::Replay(..))).count(),
            stop,
        });
    }
    report.frozen =
        recording.frozen.iter().filter(|(before, _)| *before < baked.len()).map(|(_, frozen)| frozen.clone()).collect();
    report
}

/// Why the entry at `position` is not baked whole. `unfinished` is the first before it that is not either.
fn stop_of(module: &Module, timeline: &Timeline, choice: &Choice, position: usize, unfinished: Option<&Entry>) -> Stop {
    let Timeline { entries, recording, options, nesting, .. } = *timeline;
    let explain = |cause: Cause| cause.explain(module, options, &[]);
    let is_cause = |halt: &&Halt| halt.entry == position || (halt.entry < position && unfinished.is_none());
    let end = recording.end_of(nesting.filter(|it| it.inner == position).map_or(position, |it| it.outer));
    let could_bake_more = choice.unbaked_work >= NOTABLE_WORK
        && unfinished.is_none()
        && choice.latest.is_some_and(|latest| recording.moments[latest].entry == position);
    match (recording.halt.as_ref().filter(is_cause), end, unfinished) {
        // No way past the halt would help.
        (Some(_), ..) if could_bake_more => {
            let remedy = if choice.has_quicker_moment && !options.start_up_first { PUT_TIME_FIRST } else { "" };
            Stop { remedy: remedy.into(), ..explain(Cause::DoesNotPay) }
        }
        (Some(halt), ..) => stop_at(module, timeline, halt),
        (_, Some(end), _) if Some(end) > choice.latest => explain(Cause::Inexpressible),
        (_, Some(_), _) if !choice.has_quicker_moment => {
            Stop { remedy: BAKE_ANYWAY.into(), ..explain(Cause::DoesNotPay) }
        }
        (_, Some(_), _) => explain(Cause::DoesNotPay),
        (_, None, Some(earlier)) => explain(Cause::After(earlier.name().into())),
        (_, None, None) => explain(Cause::AfterNested(entries[nesting.map_or(position, |it| it.outer)].name().into())),
    }
}

fn stop_at(module: &Module, timeline: &Timeline, halt: &Halt) -> Stop {
    let mut stop = halt.cause.explain(module, timeline.options, &halt.call_chain);
    let (Cause::Import(func) | Cause::NotGranted(func, _)) = halt.cause else { return stop };
    let Some(import) = &module.funcs[func].import else { return stop };
    if import.module == WASI && !timeline.options.allow_wasi {
        let is_snapshot = timeline.entries[halt.entry..].iter().any(Entry::is_snapshot);
        stop.remedy = Grants::remedy(&import.name, is_snapshot).into();
    }
    // Without names, a call that no flag would grant is taken for the command's own work.
    let is_past_constructors = match named_func(module, CONSTRUCTORS) {
        Some(constructors) => !halt.call_chain.contains(&constructors),
        None => stop.remedy == LATER,
    };
    if timeline.entries[halt.entry].is_command() && is_past_constructors && !timeline.options.strict {
        (stop.remedy, stop.is_expected) = (String::new(), true);
    }
    stop
}

/// `--strict` needs every entry whole. `--snapshot` and a change of exports need the snapshots whole, since the host
/// will not do their work.
pub(crate) fn check(report: &Report, entries: &[Entry], options: &Options) -> Result<(), Error> {
    let last_snapshot = entries.iter().rfind(|entry| entry.is_snapshot());
    let is_failed_snapshot = |entry: &Entry| {
        entry.exports.iter().any(|name| options.snapshot.contains(name)) && report.stop_of(entry.name()).is_some()
    };
    let flag = match (options.reshapes_exports(), last_snapshot) {
        (Some(flag), None) => return Err(Error::NoEntry { flag }),
        _ if options.strict => "--strict",
        (Some(flag), Some(last)) if report.stop_of(last.name()).is_some() => flag,
        _ if entries.iter().any(is_failed_snapshot) => "--snapshot",
        _ => return Ok(()),
    };
    let first_stop = report.entries.iter().find_map(|entry| Some((entry.name.clone(), entry.stop.clone()?)));
    first_stop.map_or(Ok(()), |(entry, stop)| Err(Error::NotBakedWhole { flag, entry, stop }))
}
