//! Estimates what a compressor makes of some bytes, many times faster than one would run.
//!
//! Like gzip and brotli it codes each repeat as a length and a distance, and each other byte by how frequent it is. It
//! takes the first repeat that it finds, and counts in integers, so that every machine gets the same answer.

pub(super) const GZIP_WINDOW: usize = 32 << 10;
const SHORTEST_REPEAT: usize = 4;
/// Bits are counted in sixteenths.
const SCALE: u64 = 16;
/// What a compressor spends on each symbol of its code tables.
const BITS_PER_SYMBOL: u64 = 4;

pub(super) fn estimate(bytes: &[u8], window: usize) -> usize {
    let hash_bits = (bytes.len() + 1).ilog2().clamp(8, 17);
    let mut last_seen = vec![0u32; 1 << hash_bits];
    let (mut literals, mut lanes) = (Histogram::default(), <[Histogram; 4]>::default());
    let (mut lengths, mut distances) = (Histogram::default(), Histogram::default());
    let (mut at, mut last_distance) = (0, 0);
    while at < bytes.len() {
        let rest = &bytes[at..];
        let length_at = |distance: usize| match distance {
            1.. if distance <= window => rest.iter().zip(&bytes[at - distance..]).take_while(|(a, b)| a == b).count(),
            _ => 0,
        };
        let distance = rest.first_chunk().map_or(0, |&word| {
            let hash = u32::from_le_bytes(word).wrapping_mul(0x9e37_79b1) >> (32 - hash_bits);
            at - std::mem::replace(&mut last_seen[hash as usize], at as u32) as usize
        });
        // Tables of records repeat at one distance, which costs next to nothing after the first time.
        let (again, anew) = (length_at(last_distance), length_at(distance));
        if again >= SHORTEST_REPEAT - 1 && again + 1 >= anew {
            lengths.add_number(again);
            distances.add(u8::MAX);
            at += again;
        } else if anew >= SHORTEST_REPEAT {
            lengths.add_number(anew);
            distances.add_number(distance);
            (at, last_distance) = (at + anew, distance);
        } else {
            literals.add(rest[0]);
            lanes[at % 4].add(rest[0]);
            at += 1;
        }
    }
    // Brotli codes a byte by those before it, and so tells the bytes of a table's words apart.
    let by_lane = if window > GZIP_WINDOW { lanes.iter().map(Histogram::bits).sum() } else { u64::MAX };
    let coded = (literals.bits().min(by_lane) + lengths.bits() + distances.bits()).div_ceil(8);
    bytes.len().min(coded as usize)
}

struct Histogram {
    counts: [u32; 256],
    /// Those that no code shortens.
    plain_bits: u64,
}

impl Default for Histogram {
    fn default() -> Histogram {
        Histogram { counts: [0; 256], plain_bits: 0 }
    }
}

impl Histogram {
    fn add(&mut self, symbol: u8) {
        self.counts[usize::from(symbol)] += 1;
    }

    /// The symbol is the number's magnitude, and the bits below the highest follow it.
    fn add_number(&mut self, number: usize) {
        self.add(number.ilog2() as u8);
        self.plain_bits += u64::from(number.ilog2());
    }

    fn bits(&self) -> u64 {
        let counts = self.counts.iter().map(|&count| u64::from(count)).filter(|&count| count > 0);
        let total: u64 = counts.clone().sum();
        let coded = counts.map(|count| count * (log2(total) - log2(count)) / SCALE + BITS_PER_SYMBOL);
        self.plain_bits + coded.sum::<u64>()
    }
}

/// In sixteenths, by a straight line between powers of two.
fn log2(value: u64) -> u64 {
    let whole = value.ilog2();
    u64::from(whole) * SCALE + ((value * SCALE) >> whole) - SCALE
}
