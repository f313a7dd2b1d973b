//! Sizes as people read them.

use crate::document::Table;

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// `+1,200`, `-8` or `0`
pub fn change(before: u64, after: u64) -> String {
    let sign = match after.cmp(&before) {
        std::cmp::Ordering::Less => "-",
        std::cmp::Ordering::Equal => "",
        std::cmp::Ordering::Greater => "+",
    };
    format!("{sign}{}", grouped(before.abs_diff(after)))
}

/// `+1.5%`, `new`, `gone` or nothing
pub fn relative_change(before: u64, after: u64) -> String {
    match (before, after) {
        _ if before == after => String::new(),
        (0, _) => "new".into(),
        (_, 0) => "gone".into(),
        _ => format!("{:+.1}%", (after as f64 / before as f64 - 1.0) * 100.0),
    }
}

/// `12.5%`
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", part as f64 / whole as f64 * 100.0)
}

pub fn change_table(title: &str) -> Table {
    Table::new(["before", "after", "change", "", title])
}

pub fn change_row(name: &str, before: u64, after: u64) -> [String; 5] {
    [grouped(before), grouped(after), change(before, after), relative_change(before, after), name.into()]
}
