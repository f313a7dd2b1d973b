//! The line table of a unit.

use super::terms::{Unit, constant, linked, unless_file_is_missing};
use crate::address_map::AddressMap;
use gimli::write::{ConvertLineSequenceEnd, ConvertResult, LineRow};

pub(super) fn convert(unit: &mut Unit, addresses: &AddressMap) -> ConvertResult<()> {
    let Some(mut program) = unit.read_line_program(None, None)? else { return Ok(()) };
    let mut pieces = Vec::new();
    while let Some(sequence) = unless_file_is_missing(program.read_sequence())?.flatten() {
        let start = sequence.start.unwrap_or(0);
        let end = match sequence.end {
            ConvertLineSequenceEnd::Length(length) => start.saturating_add(length),
            ConvertLineSequenceEnd::Address(end) => end,
        };
        let address = |row: &LineRow| start.saturating_add(row.address_offset);
        let ends = sequence.rows.iter().skip(1).map(address).chain([end]);
        for (row, end) in sequence.rows.iter().zip(ends).filter(|_| linked(start..end).is_some()) {
            pieces.extend(addresses.ranges(Some(address(row)..end)).into_iter().map(|range| (range, *row)));
        }
    }
    pieces.sort_by_key(|(range, _)| range.start);

    for run in pieces.chunk_by(|(before, _), (after, _)| before.end == after.start) {
        let (start, end) = (run[0].0.start, run[run.len() - 1].0.end);
        program.begin_sequence(Some(constant(start)));
        for (range, row) in run {
            program.generate_row(LineRow { address_offset: (range.start - start).into(), op_index: 0, ..*row });
        }
        program.end_sequence((end - start).into());
    }
    let (program, files) = program.program();
    unit.set_line_program(program, files);
    Ok(())
}
