//! Rewrites DWARF so that each instruction has the line, function and inlined calls that it had in the input.
//!
//! Every range of addresses is mapped to what became of its instructions. So a function that a pass inlined or outlined
//! from has several ranges, some of them within other functions.

mod lines;
mod locations;
mod terms;

use crate::address_map::AddressMap;
use crate::binary::Rewritten;
use crate::dead_data::DeadData;
use gimli::write::{self, AttributeValue, ConvertError, ConvertResult, EndianVec, Sections, UnitEntryId};
use gimli::{LittleEndian, constants as dw};
use locations::Locations;
use std::ops::Range;
use terms::{Entry, Reader, Scope, Unit, constant, data_address, linked, unless_file_is_missing};

pub(crate) const MAIN_SECTION: &str = ".debug_info";

/// The new sections by name. The optional indexes, such as `.debug_aranges` and `.debug_names`, are not among them.
pub(crate) fn rewrite(
    rewritten: &Rewritten,
    addresses: &AddressMap,
    dead_data: &DeadData,
) -> ConvertResult<Vec<(&'static str, Vec<u8>)>> {
    if rewritten.input.custom(MAIN_SECTION).is_none() {
        return Ok(Vec::new());
    }
    let load = |id: gimli::SectionId| Reader::new(rewritten.input.custom(id.name()).unwrap_or_default(), LittleEndian);
    let old = gimli::Dwarf::load(|id| gimli::Result::Ok(load(id)))?;
    let converter = Converter { addresses, locations: Locations::new(rewritten, addresses, dead_data) };

    let (mut new, mut sections) = (write::Dwarf::new(), Sections::new(EndianVec::new(LittleEndian)));
    let mut units = new.convert(&old)?;
    while let Some((mut unit, root)) = units.read_unit()? {
        converter.convert_unit(&mut unit, root)?;
        unit.write(&mut sections)?;
    }
    new.write(&mut sections)?;

    let mut written = Vec::new();
    sections.for_each_mut(|id, section| {
        written.push((id.name(), section.take()));
        Ok::<_, ConvertError>(())
    })?;
    written.retain(|(_, contents)| !contents.is_empty());
    Ok(written)
}

struct Converter<'a> {
    addresses: &'a AddressMap,
    locations: Locations<'a>,
}

impl Converter<'_> {
    fn convert_unit<'u, 'a>(&self, unit: &mut Unit<'u, 'a>, mut entry: Entry<'u, 'a>) -> ConvertResult<()> {
        lines::convert(unit, self.addresses)?;
        let root = unit.unit.root();
        self.convert_entry(unit, root, &entry, &Scope::default())?;
        // Ranges and locations count from this.
        unit.unit.get_mut(root).set(dw::DW_AT_low_pc, AttributeValue::Address(constant(0)));

        let mut functions: Vec<(isize, Scope)> = Vec::new();
        while let Some(id) = unit.read_entry(&mut entry)? {
            // What a call was passed, and where it returns to, is no longer known.
            if matches!(entry.tag, dw::DW_TAG_call_site | dw::DW_TAG_call_site_parameter)
                || matches!(entry.tag, dw::DW_TAG_GNU_call_site | dw::DW_TAG_GNU_call_site_parameter)
            {
                continue;
            }
            while functions.pop_if(|(depth, _)| *depth >= entry.depth).is_some() {}
            if entry.tag == dw::DW_TAG_subprogram {
                functions.push((entry.depth, Scope { code: old_ranges(&entry)? }));
            }
            let id = unit.add_entry(id, &entry);
            self.convert_entry(unit, id, &entry, functions.last().map_or(&Scope::default(), |(_, scope)| scope))?;
        }
        Ok(())
    }

    fn convert_entry<'a>(
        &self,
        unit: &mut Unit<'_, 'a>,
        id: UnitEntryId,
        entry: &Entry<'_, 'a>,
        scope: &Scope,
    ) -> ConvertResult<()> {
        for attribute in &entry.attrs {
            let value = match attribute.name() {
                dw::DW_AT_low_pc if entry.tag == dw::DW_TAG_label => {
                    let old = entry.read_unit.attr_address(attribute.value())?;
                    let span = old.and_then(|old| self.addresses.spans(old..old.saturating_add(1)).first());
                    span.map(|span| AttributeValue::Address(constant(span.range.start)))
                }
                dw::DW_AT_low_pc | dw::DW_AT_high_pc | dw::DW_AT_ranges | dw::DW_AT_entry_pc => None,
                dw::DW_AT_call_all_calls | dw::DW_AT_GNU_all_call_sites | dw::DW_AT_GNU_locviews => None,
                dw::DW_AT_start_scope | dw::DW_AT_macros | dw::DW_AT_macro_info | dw::DW_AT_GNU_macros => None,
                dw::DW_AT_GNU_pubnames => None,
                _ if Locations::is_in(attribute) => self.locations.convert(unit, attribute, scope)?,
                _ => unless_file_is_missing(unit.convert_attribute_value(entry.read_unit, attribute, &data_address))?,
            };
            value.into_iter().for_each(|value| unit.unit.get_mut(id).set(attribute.name(), value));
        }
        self.convert_ranges(unit, id, &old_ranges(entry)?);
        Ok(())
    }

    fn convert_ranges(&self, unit: &mut Unit, id: UnitEntryId, old: &[Range<u64>]) {
        let mut ranges = self.addresses.ranges(old.iter().cloned());
        let start = old.first().and_then(|old| self.addresses.spans(old.clone()).first()).map(|span| span.range.start);
        // Debuggers take the first range for a function's entry.
        let first = ranges.iter().position(|range| start.is_some_and(|start| range.contains(&start))).unwrap_or(0);
        ranges.rotate_left(first);
        match &ranges[..] {
            [] => {}
            [only] if id != unit.unit.root() => {
                unit.unit.get_mut(id).set(dw::DW_AT_low_pc, AttributeValue::Address(constant(only.start)));
                unit.unit.get_mut(id).set(dw::DW_AT_high_pc, AttributeValue::Data4(only.end - only.start));
            }
            _ => {
                let list =
                    ranges.iter().map(|it| write::Range::StartEnd { begin: constant(it.start), end: constant(it.end) });
                let list = unit.unit.ranges.add(write::RangeList(list.collect()));
                unit.unit.get_mut(id).set(dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
            }
        }
    }
}

fn old_ranges(entry: &Entry) -> ConvertResult<Vec<Range<u64>>> {
    let (mut listed, mut ranges) = (entry.read_unit.die_ranges(entry)?, Vec::new());
    while let Some(range) = listed.next()? {
        ranges.extend(linked(range.begin..range.end));
    }
    Ok(ranges)
}
