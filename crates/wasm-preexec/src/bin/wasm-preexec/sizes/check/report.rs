//! The outcome of a check, for people.

use super::outcome::{BudgetVerdict, FileVerdict, Outcome, Verdict};
use crate::document::{Document, Table};
use crate::numbers::{change, grouped, relative_change};
use crate::sizes::{ChangeRows, STRIPPED_ADVICE, diff};
use std::collections::BTreeSet;
use wasm_preexec::size::Metric;

pub fn describe(outcome: &Outcome, rows: ChangeRows, document: &mut Document) {
    for (number, budget) in outcome.budgets.iter().enumerate() {
        let files = Vec::from_iter(outcome.files.iter().filter(|file| file.budget == number));
        describe_budget(budget, &files, document);
    }
    outcome.notes.iter().for_each(|note| document.line(note));

    // Failures come first, and a file that two budgets hold is explained once.
    let (passed, failed): (Vec<_>, Vec<_>) = outcome.files.iter().partition(|file| file.verdict.passed);
    let mut explained = BTreeSet::new();
    for file in failed.into_iter().chain(passed) {
        if explained.insert(&file.file) {
            explain(file, outcome.budgets[file.budget].metric, rows, document);
        }
    }
}

fn describe_budget(budget: &BudgetVerdict, files: &[&FileVerdict], document: &mut Document) {
    if let Some(name) = &budget.name {
        document.heading(name);
    }
    let mut table = Table::new(["", budget.metric.name(), "limit", "baseline", "change", "", "file"]);
    for file in files {
        table.row(row(file.verdict, &file.file));
    }
    for gone in &budget.gone {
        table.row(row(Verdict { passed: true, size: 0, limit: None, baseline: Some(gone.baseline) }, &gone.file));
    }
    if files.len() + budget.gone.len() > 1 || budget.total.limit.is_some() {
        table.row(row(budget.total, "(total)"));
    }
    document.table(table);
    if let Some(excess) = excess(budget.total) {
        document.line(format!("The total is {} bytes over its limit.", grouped(excess)));
    }
}

fn row(Verdict { passed, size, limit, baseline }: Verdict, name: &str) -> [String; 7] {
    let status = match limit {
        None => "",
        Some(_) if passed => "ok",
        Some(_) => "OVER",
    };
    let [limit, before] = [limit, baseline].map(|bytes| bytes.map(grouped).unwrap_or_default());
    let [absolute, relative] =
        [change, relative_change].map(|cell| baseline.map(|baseline| cell(baseline, size)).unwrap_or_default());
    [status.into(), grouped(size), limit, before, absolute, relative, name.into()]
}

fn excess(verdict: Verdict) -> Option<u64> {
    verdict.limit.filter(|_| !verdict.passed).map(|limit| verdict.size - limit)
}

fn explain(file: &FileVerdict, metric: Metric, rows: ChangeRows, document: &mut Document) {
    let Some(changes) = &file.changes else { return };
    let (size, before) = (file.verdict.size, file.verdict.baseline.unwrap_or(0));
    let has_breakdown = !changes.items.is_empty() || !changes.sections.is_empty();
    document.heading(match excess(file.verdict) {
        Some(excess) => format!("{} is {} bytes over its limit", file.file, grouped(excess)),
        None if !has_breakdown => return,
        None if size > before => format!("{} grew by {} bytes", file.file, grouped(size - before)),
        None => format!("{} shrank by {} bytes", file.file, grouped(before - size)),
    });
    if metric != Metric::Raw && has_breakdown {
        document.line(format!("That is its {} size. The parts below are in raw bytes.", metric.name()));
    }
    if let Some(was) = &file.was {
        document.line(format!("It is compared with {was}"));
    }
    if before > 0 {
        diff::describe(changes, rows, document);
    } else {
        for (title, largest) in
            [("largest crates or namespaces", &changes.groups), ("largest functions or data", &changes.items)]
        {
            let mut table = Table::new(["bytes", title]);
            largest.iter().take(rows.most).for_each(|it| table.row([grouped(it.after), it.name.clone()]));
            document.table(table);
        }
    }
    if file.is_stripped {
        document.line(STRIPPED_ADVICE);
    }
}
