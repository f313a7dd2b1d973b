//! Converts between units. Their definitions are parsed at start-up, and nothing needs the parser after that.

use std::collections::BTreeMap;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
struct Quantity {
    factor: f64,
    /// The power of each base unit.
    powers: [i32; 3],
}

const ONE: Quantity = Quantity { factor: 1.0, powers: [0; 3] };

static UNITS: OnceLock<Vec<(&str, Quantity)>> = OnceLock::new();

/// Where the host puts the two names, one after the other.
static mut NAMES: [u8; 64] = [0; 64];

#[unsafe(no_mangle)]
pub extern "C" fn _initialize() {
    UNITS.get_or_init(|| parse(include_str!("../units.txt")).into_iter().collect());
}

#[unsafe(no_mangle)]
pub extern "C" fn names() -> *mut [u8; 64] {
    &raw mut NAMES
}

/// Returns NaN if a unit is unknown, or if the two measure different things.
#[unsafe(no_mangle)]
pub extern "C" fn convert(value: f64, from_length: usize, to_length: usize) -> f64 {
    // SAFETY: there is one thread, and the host does not write while this runs.
    let names = unsafe { NAMES };
    let unit = |name: &[u8]| UNITS.get()?.iter().find(|unit| unit.0.as_bytes() == name).map(|unit| unit.1);
    let converted = || {
        let (from, rest) = names.split_at_checked(from_length)?;
        let (from, to) = (unit(from)?, unit(rest.get(..to_length)?)?);
        (from.powers == to.powers).then(|| value * from.factor / to.factor)
    };
    converted().unwrap_or(f64::NAN)
}

fn parse(definitions: &str) -> BTreeMap<&str, Quantity> {
    let mut units = BTreeMap::new();
    let mut bases = 0..;
    for line in definitions.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, quantity) = match line.split_once(" = ") {
            Some((name, product)) => (name, evaluate(product, &units)),
            None => {
                let base = bases.next();
                (line, Quantity { factor: 1.0, powers: std::array::from_fn(|at| i32::from(Some(at) == base)) })
            }
        };
        units.insert(name, quantity);
    }
    units
}

fn evaluate(product: &str, units: &BTreeMap<&str, Quantity>) -> Quantity {
    let (mut result, mut sign) = (ONE, 1);
    for word in product.split_whitespace() {
        if word == "/" {
            sign = -1;
            continue;
        }
        let (base, power) = word.split_once('^').unwrap_or((word, "1"));
        let power = sign * power.parse::<i32>().expect("a power is an integer");
        let base = base.parse().map_or_else(|_| units[base], |factor| Quantity { factor, ..ONE });
        result.factor *= base.factor.powi(power);
        result.powers = std::array::from_fn(|at| result.powers[at] + base.powers[at] * power);
    }
    result
}
