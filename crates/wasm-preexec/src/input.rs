//! Tells the formats of an input apart.

use crate::error::Error;
use std::borrow::Cow;

/// Encodes the text format, and passes the binary format through unchecked.
pub fn to_binary(input: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let text = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
    match input {
        [0, b'a', b's', b'm', ..] => Ok(input.into()),
        [] => Err(Error::NotWasm("it is empty")),
        [0x1f, 0x8b, ..] => Err(Error::NotWasm("it is compressed with gzip")),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(Error::NotWasm("it is UTF-16, and text has to be UTF-8")),
        _ if wat::Detect::from_bytes(text) == wat::Detect::WasmText => wat::parse_bytes(text).map_err(text_error),
        _ => Err(Error::NotWasm("it starts with neither `\\0asm` nor `(`")),
    }
}

/// Keeps the message and its position, and leaves out the excerpt below them.
fn text_error(error: wat::Error) -> Error {
    let lines: Vec<_> =
        error.to_string().lines().take(2).map(|line| line.trim().replace("--> <anon>:", "at ")).collect();
    Error::Text(lines.join(" "))
}
