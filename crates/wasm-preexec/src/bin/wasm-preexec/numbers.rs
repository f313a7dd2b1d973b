//! Sizes as people read them.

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

/// `+1.5%`, or nothing where there is no change or nothing to compare with.
pub fn relative_change(before: u64, after: u64) -> String {
    if before == 0 || before == after {
        return String::new();
    }
    format!("{:+.1}%", (after as f64 / before as f64 - 1.0) * 100.0)
}
