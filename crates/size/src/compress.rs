//! The ways to count a file's size.

use flate2::{Compress, Compression, FlushCompress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    #[default]
    Raw,
    /// Level 6, the usual default.
    Gzip,
    /// Quality 11, the default of `brotli`. Takes about two seconds a megabyte.
    Brotli,
}

impl Metric {
    pub const ALL: [Metric; 3] = [Metric::Raw, Metric::Gzip, Metric::Brotli];

    pub fn name(self) -> &'static str {
        match self {
            Metric::Raw => "raw",
            Metric::Gzip => "gzip",
            Metric::Brotli => "brotli",
        }
    }

    /// The result does not depend on the number of threads.
    pub fn measure(self, bytes: &[u8]) -> u64 {
        match self {
            Metric::Raw => bytes.len() as u64,
            Metric::Gzip => gzip_size(bytes),
            Metric::Brotli => brotli_size(bytes),
        }
    }
}

impl std::str::FromStr for Metric {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Metric, Self::Err> {
        let named = Metric::ALL.into_iter().find(|metric| metric.name().eq_ignore_ascii_case(name.trim()));
        named.ok_or("the metrics are raw, gzip and brotli")
    }
}

const GZIP_FRAME: u64 = 18;
const GZIP_WINDOW: usize = 32 << 10;
const GZIP_PIECE: usize = 128 << 10;

/// The size of a stream whose pieces are deflated in parallel, each with the window that precedes it.
fn gzip_size(bytes: &[u8]) -> u64 {
    let piece_size = |index: usize| {
        let (before, rest) = bytes.split_at(index * GZIP_PIECE);
        let (piece, after) = rest.split_at(rest.len().min(GZIP_PIECE));
        let mut deflate = Compress::new(Compression::default(), false);
        let flush = if after.is_empty() { FlushCompress::Finish } else { FlushCompress::Sync };
        deflate.set_dictionary(&before[before.len().saturating_sub(GZIP_WINDOW)..]).expect("the stream is new");
        deflate.compress_vec(piece, &mut Vec::with_capacity(2 * GZIP_PIECE), flush).expect("any bytes compress");
        deflate.total_out()
    };
    GZIP_FRAME + (0..bytes.len().div_ceil(GZIP_PIECE)).into_par_iter().map(piece_size).sum::<u64>()
}

fn brotli_size(mut bytes: &[u8]) -> u64 {
    let parameters = brotli::enc::BrotliEncoderParams { size_hint: bytes.len(), ..Default::default() };
    brotli::BrotliCompress(&mut bytes, &mut std::io::sink(), &parameters).expect("nothing is written") as u64
}
