//! Source maps. That of a module has one line, whose columns are file offsets.

use crate::address_map::AddressMap;
use crate::binary::{append_custom, code_start};
use serde_json::{Map, Value};
use wasm_encoder::Encode;

const URL_SECTION: &str = "sourceMappingURL";
const MAPPINGS: &str = "mappings";

/// Why a text is not a module's source map.
#[derive(Debug, thiserror::Error)]
pub enum SourceMapError {
    #[error("it is not a JSON object: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it has no `mappings` text; maps with `sections` are not read")]
    NoMappings,
    #[error("its `mappings` have several lines, so it is for JavaScript and not for a module")]
    SeveralLines,
    #[error("segment {0} of its `mappings` is malformed")]
    Segment(usize),
}

/// The source map of an input.
#[derive(Clone, Debug)]
pub struct SourceMap {
    fields: Map<String, Value>,
    /// By offset.
    segments: Vec<Segment>,
    url: String,
}

/// From `offset` on, the code is from `place`: a source, a line, a column and perhaps a name, or else nowhere.
#[derive(Clone, Debug)]
struct Segment {
    offset: i64,
    place: Vec<i64>,
}

impl SourceMap {
    /// The output will point to its own map by `url`.
    pub fn parse(text: &str, url: &str) -> Result<SourceMap, SourceMapError> {
        let fields: Map<_, _> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let mappings = fields.get(MAPPINGS).and_then(Value::as_str).ok_or(SourceMapError::NoMappings)?;
        let line = Some(mappings.trim_end_matches(';'))
            .filter(|line| !line.contains(';'))
            .ok_or(SourceMapError::SeveralLines)?;
        let (mut segments, mut previous) = (Vec::new(), [0; 5]);
        for (index, text) in line.split(',').filter(|text| !text.is_empty()).enumerate() {
            segments.push(Segment::decode(text, &mut previous).ok_or(SourceMapError::Segment(index + 1))?);
        }
        segments.sort_by_key(|segment| segment.offset);
        Ok(SourceMap { fields, segments, url: url.into() })
    }

    /// The map for rewritten code. Also adds its URL to `output`.
    pub(crate) fn rewrite(&self, addresses: &AddressMap, input: &[u8], output: &mut Vec<u8>) -> String {
        let (old_start, new_start) = (code_start(input) as i64, code_start(output) as i64);
        let mut spans = addresses.spans(0..u64::MAX).to_vec();
        spans.sort_unstable_by_key(|span| span.range.start);
        let mut segments = Vec::new();
        for (index, span) in spans.iter().enumerate() {
            let after = self.segments.partition_point(|segment| segment.offset <= old_start + i64::from(span.origin));
            let place = self.segments[..after].last().map_or(Vec::new(), |segment| segment.place.clone());
            segments.push(Segment { offset: new_start + i64::from(span.range.start), place });
            if spans.get(index + 1).is_none_or(|next| next.range.start != span.range.end) {
                segments.push(Segment { offset: new_start + i64::from(span.range.end), place: Vec::new() });
            }
        }
        segments.dedup_by(|next, kept| next.place == kept.place);
        self.finish(segments, output)
    }

    /// The map for code that only moved within the file. Also adds its URL to `output`.
    pub(crate) fn shift(&self, input: &[u8], output: &mut Vec<u8>) -> String {
        let distance = code_start(output) as i64 - code_start(input) as i64;
        let moved =
            self.segments.iter().map(|segment| Segment { offset: segment.offset + distance, ..segment.clone() });
        self.finish(moved.filter(|segment| segment.offset >= 0).collect(), output)
    }

    fn finish(&self, segments: Vec<Segment>, output: &mut Vec<u8>) -> String {
        let mut url = Vec::new();
        self.url.encode(&mut url);
        append_custom(output, URL_SECTION, &url);

        let mut previous = [0; 5];
        let mappings: Vec<_> = segments.iter().map(|segment| segment.encode(&mut previous)).collect();
        let mut fields = self.fields.clone();
        // These identify the input.
        fields.retain(|name, _| !matches!(name.as_str(), "debugId" | "debug_id" | "file"));
        fields.insert(MAPPINGS.into(), mappings.join(",").into());
        Value::Object(fields).to_string()
    }
}

/// Each number is written as its difference from that in the segment before.
impl Segment {
    fn decode(text: &str, previous: &mut [i64; 5]) -> Option<Segment> {
        let (mut bytes, mut count) = (text.bytes(), 0);
        while bytes.len() > 0 {
            let number = previous.get_mut(count)?;
            *number = number.checked_add(vlq::decode(&mut bytes).ok()?).filter(|&sum| u32::try_from(sum).is_ok())?;
            count += 1;
        }
        matches!(count, 1 | 4 | 5).then(|| Segment { offset: previous[0], place: previous[1..count].into() })
    }

    fn encode(&self, previous: &mut [i64; 5]) -> String {
        let mut text = Vec::new();
        for (&number, previous) in [&self.offset].into_iter().chain(&self.place).zip(previous) {
            vlq::encode(number - std::mem::replace(previous, number), &mut text).expect("a vector takes any write");
        }
        text.into_iter().map(char::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(mappings: &str) -> Result<SourceMap, SourceMapError> {
        SourceMap::parse(&format!("\u{feff}{{\"mappings\": \"{mappings}\"}}\r\n"), "a.map")
    }

    #[test]
    fn segments_of_every_length_are_written_as_they_were_read() {
        let mappings = "qBAEI,E,gBCDAC";
        assert!(
            parsed(mappings).unwrap().finish(parsed(mappings).unwrap().segments, &mut Vec::new()).contains(mappings)
        );
    }

    #[test]
    fn a_malformed_segment_is_named() {
        assert!(matches!(parsed("AAAA,AA"), Err(SourceMapError::Segment(2))));
        assert!(matches!(parsed("D"), Err(SourceMapError::Segment(1))));
        assert!(matches!(parsed("AAAA;AAAA"), Err(SourceMapError::SeveralLines)));
    }
}
