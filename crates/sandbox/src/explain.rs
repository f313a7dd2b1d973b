//! Says what became of each entry, and whether the options accept that.

use crate::bake::choose::Choice;
use crate::bake::timeline::Timeline;
use crate::cause::Cause;
use crate::error::Error;
use crate::options::Options;
use crate::prepare::entries::Entry;
use crate::report::{Baked, EntryReport, Report};
use crate::run::recording::Event;
use ir::Module;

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
        let halt = recording
            .halt
            .as_ref()
            .filter(|halt| halt.entry == position || (halt.entry < position && unfinished.is_none()));
        let end = recording.end_of(timeline.nesting.filter(|_| is_inner).map_or(position, |nesting| nesting.outer));
        let stop = (extent != Baked::Whole).then(|| match (halt, end, unfinished) {
            (Some(halt), ..) => halt.cause.explain(module, options, &halt.call_chain),
            (_, Some(end), _) if Some(end) > choice.latest => Cause::Inexpressible.explain(module, options, &[]),
            (_, Some(_), _) => Cause::DoesNotPay.explain(module, options, &[]),
            (_, None, Some(earlier)) => Cause::After(earlier.name().into()).explain(module, options, &[]),
            (_, None, None) => {
                let outer = timeline.nesting.map_or(entry, |nesting| &entries[nesting.outer]);
                Cause::AfterNested(outer.name().into()).explain(module, options, &[])
            }
        });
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
