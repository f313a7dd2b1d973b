use super::*;
use gimli::write::{self, Address, AttributeValue, LineString};
use gimli::{EndianSlice, LittleEndian, constants as dw};
use wasm_encoder::{CustomSection, Section};
use wasm_preexec::optimize;

type Dwarf<'a> = gimli::Dwarf<EndianSlice<'a, LittleEndian>>;

/// Adds a line for each instruction and an entry for each function, with a variable in each of its first `locals`.
fn with_dwarf(module: &[u8], version: u16, locals: u32) -> Vec<u8> {
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version, address_size: 4 };
    let name = || LineString::String("a.c".into());
    let mut lines = write::LineProgram::new(encoding, Default::default(), name(), None, name(), None);
    let file = lines.add_file(name(), lines.default_directory(), None);
    let (mut dwarf, (code_start, functions)) = (write::DwarfUnit::new(encoding), code(module));
    for Function { range, instructions } in functions {
        let start = Address::Constant(range.start - code_start);
        lines.begin_sequence(Some(start));
        for (at, _) in instructions {
            *lines.row() = write::LineRow { address_offset: at - range.start, line: at, file, ..*lines.row() };
            lines.generate_row();
        }
        lines.end_sequence(range.end - range.start);

        let function = dwarf.unit.add(dwarf.unit.root(), dw::DW_TAG_subprogram);
        dwarf.unit.get_mut(function).set(dw::DW_AT_low_pc, AttributeValue::Address(start));
        dwarf.unit.get_mut(function).set(dw::DW_AT_high_pc, AttributeValue::Udata(range.end - range.start));
        for local in 0..locals {
            let (variable, mut location) = (dwarf.unit.add(function, dw::DW_TAG_variable), write::Expression::new());
            location.op_wasm_local(local);
            location.op(dw::DW_OP_stack_value);
            dwarf.unit.get_mut(variable).set(dw::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }
    dwarf.unit.line_program = lines;
    let (mut sections, mut module) = (write::Sections::new(write::EndianVec::new(LittleEndian)), module.to_vec());
    dwarf.write(&mut sections).unwrap();
    let append = |id: gimli::SectionId, section: &write::EndianVec<_>| {
        CustomSection { name: id.name().into(), data: section.slice().into() }.append_to(&mut module);
        Ok::<_, ()>(())
    };
    sections.for_each(append).unwrap();
    module
}

fn load(module: &[u8]) -> (Dwarf<'_>, gimli::Unit<EndianSlice<'_, LittleEndian>>) {
    let section = |name| size::sections(module).find(|section| section.name == name).map_or(&[][..], |it| it.contents);
    let dwarf = Dwarf::load(|id| gimli::Result::Ok(EndianSlice::new(section(id.name()), LittleEndian))).unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    (dwarf, unit)
}

/// The file offset at which each row starts, and its line.
fn lines(module: &[u8]) -> Vec<(u64, Option<u64>)> {
    let (Some(program), code_start) = (load(module).1.line_program, code(module).0) else { return Vec::new() };
    let (mut rows, mut lines) = (program.rows(), Vec::new());
    while let Some((_, row)) = rows.next_row().unwrap() {
        lines.push((code_start + row.address(), row.line().map(u64::from).filter(|_| !row.end_sequence())));
    }
    lines
}

/// The file offsets that each function has.
fn function_ranges(module: &[u8]) -> Vec<Vec<Range<u64>>> {
    let ((dwarf, unit), code_start) = (load(module), code(module).0);
    let (mut entries, mut all) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        let mut ranges = dwarf.die_ranges(&unit, entry).unwrap();
        let ranges = std::iter::from_fn(|| ranges.next().unwrap()).map(|it| code_start + it.begin..code_start + it.end);
        all.extend((entry.tag == dw::DW_TAG_subprogram).then(|| ranges.collect()));
    }
    all
}

#[test]
fn traps_resolve_to_their_lines_and_functions() {
    let mut traps = 0;
    for (seed, input) in programs() {
        let input = with_dwarf(&input, 4 + seed as u16 % 2, 3);
        let output = optimize(&input, &debug_options(Level::Size)).unwrap().bytes;
        let (lines, old, new) = (lines(&output), function_ranges(&input), function_ranges(&output));
        let holder = |functions: &[Vec<Range<u64>>], at| {
            functions.iter().position(|it| it.iter().any(|range| range.contains(&at)))
        };
        traps += assert_traps_resolve(seed, &input, &output, |at| {
            let line = lines.iter().rfind(|&&(start, _)| start <= at)?.1?;
            (holder(&new, at)? == holder(&old, line)?).then_some(line)
        });
    }
    assert!(traps > 1000);
}

#[test]
fn the_code_is_the_same_without_debug_info() {
    let standard = |module: &[u8]| {
        size::sections(module).filter(|it| !it.is_custom()).flat_map(|it| it.contents.to_vec()).collect::<Vec<_>>()
    };
    for (seed, input) in programs() {
        let input = with_dwarf(&input, 4, 1);
        let [with, without] = [true, false]
            .map(|debug_info| optimize(&input, &Options { debug_info, ..Options::default() }).unwrap().bytes);
        assert!(standard(&with) == standard(&without), "seed {seed}");
        assert!(size::sections(&without).all(|section| !section.name.starts_with(".debug_")), "seed {seed}");
    }
}

/// For each variable, the local that it is in at each call, or `-`.
fn locations_at_calls(module: &[u8]) -> Vec<String> {
    let ((dwarf, unit), code_start) = (load(module), code(module).0);
    let calls = instructions(module).into_iter().filter(|(_, operator)| matches!(operator, Operator::Call { .. }));
    let calls: Vec<_> = calls.map(|(at, _)| at - code_start).collect();
    let (mut entries, mut variables) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        let mut list =
            entry.attr_value(dw::DW_AT_location).map(|value| dwarf.attr_locations(&unit, value).unwrap().unwrap());
        let list: Vec<_> = std::iter::from_fn(|| list.as_mut()?.next().unwrap()).collect();
        let local_at = |at| list.iter().find(|it| (it.range.begin..it.range.end).contains(at)).map(|it| it.data.0[2]);
        let row = calls.iter().map(|at| local_at(at).map_or('-', |local| char::from(b'0' + local)));
        variables.extend((entry.tag == dw::DW_TAG_variable).then(|| row.collect()));
    }
    variables
}

#[test]
fn a_variable_has_a_location_only_where_its_value_is_certain() {
    let module = r#"(module (import "host" "use" (func $use (param i32) (result i32)))
        (func (export "f") (param $early i32) (result i32) (local $late i32) (local $twice i32) (local $inner i32)
          (local.set $late (call $use (local.get $early)))
          (local.set $twice (call $use (local.get $late)))
          (if (local.get $twice) (then
            (local.set $inner (call $use (local.get $twice)))
            (local.set $twice (call $use (i32.add (local.get $inner) (local.get $inner))))))
          (i32.add (call $use (local.get $twice)) (local.get $late))))"#;
    let input = with_dwarf(&wat::parse_str(module).unwrap(), 4, 4);
    let output = optimize(&input, &debug_options(Level::None)).unwrap().bytes;
    assert_eq!(locations_at_calls(&output), ["00000", "-1111", "-----", "---3-"]);
}

#[test]
fn malformed_dwarf_is_dropped_with_a_note() {
    let output =
        optimize(br#"(module (func (export "f")) (@custom ".debug_info" "\ff\00"))"#, &debug_options(Level::None))
            .unwrap();
    assert!(output.report.notes.concat().contains("no DWARF"), "{:?}", output.report.notes);
    assert!(size::sections(&output.bytes).all(|section| !section.name.starts_with(".debug_")));
}
