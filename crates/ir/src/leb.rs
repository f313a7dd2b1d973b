//! How many bytes a number takes in LEB128.

#[inline]
pub fn unsigned_len(value: u64) -> usize {
    (64 - (value | 1).leading_zeros()).div_ceil(7) as usize
}

#[inline]
pub fn signed_len(value: i64) -> usize {
    (65 - (value ^ (value >> 63)).leading_zeros()).div_ceil(7) as usize
}
