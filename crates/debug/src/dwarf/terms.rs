//! What the conversions of entries, lines and locations share.

use crate::binary::Address;
use gimli::LittleEndian;
use gimli::write::{self, ConvertError, ConvertResult};
use std::ops::Range;

pub(super) type Reader<'a> = gimli::EndianSlice<'a, LittleEndian>;
pub(super) type Unit<'u, 'a> = write::ConvertUnit<'u, Reader<'a>>;
pub(super) type Entry<'u, 'a> = write::ConvertUnitEntry<'u, Reader<'a>>;

/// The function that an entry is in, if any.
#[derive(Default)]
pub(super) struct Scope {
    pub code: Vec<Range<u64>>,
}

/// No code is at address 0. Older linkers put there what they discarded.
pub(super) fn linked(range: Range<u64>) -> Option<Range<u64>> {
    (range.start > 0).then_some(range)
}

pub(super) fn constant(address: Address) -> write::Address {
    write::Address::Constant(address.into())
}

/// Data never moves.
pub(super) fn data_address(address: u64) -> Option<write::Address> {
    Some(write::Address::Constant(address))
}

/// Some builds of libc++ have units whose list of files is cut short. That costs only what names those files.
pub(super) fn unless_file_is_missing<T>(converted: ConvertResult<T>) -> ConvertResult<Option<T>> {
    match converted {
        Err(ConvertError::InvalidFileIndex) => Ok(None),
        other => other.map(Some),
    }
}
