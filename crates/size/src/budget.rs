//! Limits on a file's size and growth.

use std::str::FromStr;

/// Reads a size as people type it: `300kB`, `300 KiB`, `1.5mb`, `222,936`. A kB is 1,000 bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let has_thousands = text.split(',').skip(1).all(|group| group.bytes().take_while(u8::is_ascii_digit).count() == 3);
    // There is no fraction of a byte, so `300.000` has its thousands marked as in much of Europe.
    let splits_a_byte = text.contains('.') && !text.contains(['k', 'K', 'm', 'M', 'g', 'G']);
    let size = parse_size::parse_size(text.replace(',', "").replace(['\u{a0}', '\u{202f}'], " ")).ok();
    size.filter(|_| has_thousands && !splits_a_byte && !text.starts_with("0,"))
        .ok_or_else(|| "a size looks like 250000, 300kB, 300KiB or 1.5MB".into())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Growth {
    Bytes(u64),
    Percent(f64),
}

impl Growth {
    /// The largest size that is allowed.
    pub fn limit(self, baseline: u64) -> u64 {
        baseline.saturating_add(match self {
            Growth::Bytes(bytes) => bytes,
            // Rounds away the error of a binary fraction, so that 0.7% of 1,000 is 7.
            Growth::Percent(percent) => (baseline as f64 * percent / 100.0 + 1e-6) as u64,
        })
    }
}

impl FromStr for Growth {
    type Err = String;

    fn from_str(text: &str) -> Result<Growth, String> {
        let text = text.trim().trim_start_matches('+');
        let growth = match text.strip_suffix('%') {
            Some(number) => {
                number.trim().parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it)).map(Growth::Percent)
            }
            None => parse_size(text).ok().map(Growth::Bytes),
        };
        growth.ok_or_else(|| "growth looks like 1%, 0.5%, 500 or 2kB".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_typed() {
        let sizes =
            [("300kB", 300_000), ("300 KiB", 307_200), ("1.5mb", 1_500_000), (" 222,936 B", 222_936), ("2k", 2000)];
        for (text, size) in sizes {
            assert_eq!(parse_size(text), Ok(size), "{text}");
        }
        for text in ["", "kB", "1,5mb", "0,500 MB", "300.000", "-1", "1%", "3 apples"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn growth_is_relative_or_absolute() {
        let limit = |text: &str| text.parse::<Growth>().map(|growth| growth.limit(1000)).ok();
        assert_eq!(["0.7%", "+1 %", "2kB", "0"].map(limit), [1007, 1010, 3000, 1000].map(Some));
        assert_eq!(["-1%", "nan%", "%"].map(limit), [None; 3]);
    }
}
