//! Whether a module has become bigger, by the user's metric.

use crate::options::Options;
use size::Metric;

/// Up to this size the real compressor is quick enough, and an estimate too rough.
const MEASURED_EXACTLY: usize = 8 << 10;
/// A module up to this size travels in one packet, whatever the compressor makes of it.
const ONE_PACKET: usize = 1200;

/// Custom sections do not count.
pub(crate) fn has_grown(input: &[u8], output: &[u8], options: &Options, is_baked: bool) -> bool {
    let (before, after) = (standard_sections(input), standard_sections(output));
    if options.metric() == Metric::Raw {
        return after.len() > before.len();
    }
    if after.len() < before.len() && after.len() <= ONE_PACKET {
        return false;
    }
    let is_small = before.len().max(after.len()) <= MEASURED_EXACTLY;
    // Baking trades code for data, which may compress worse. Passes alone that save this much save compressed bytes too.
    if !is_baked && !is_small && after.len() <= before.len() - before.len() / 100 {
        return false;
    }
    let measure =
        |bytes: &[u8]| if is_small { options.metric().measure(bytes) as usize } else { options.model().data(bytes) };
    let (before, after) = rayon::join(|| measure(&before), || measure(&after));
    after > before
}

fn standard_sections(module: &[u8]) -> Vec<u8> {
    let sections = size::sections(module).filter(|section| !section.is_custom());
    let mut bytes = wasm_encoder::Module::HEADER.to_vec();
    sections.for_each(|section| bytes.extend(&module[section.range]));
    bytes
}
