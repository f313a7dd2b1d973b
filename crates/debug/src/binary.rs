//! The code of a valid module, and of a pair of them.
//!
//! An address is an offset from the start of the code section's contents, as in DWARF.

use ir::{Encoded, EncodedFunc, Id, Item, Module};
use rustc_hash::FxHashMap;
use std::ops::{Range, RangeInclusive};
use wasm_encoder::{CustomSection, Section, SectionId};
use wasmparser::{BinaryReader, FunctionBody, ImportSectionReader, Operator, OperatorsReader, TypeRef};

pub(crate) type Address = u32;

pub(crate) struct Binary<'a> {
    bytes: &'a [u8],
    /// The file offset of address 0.
    pub code_start: usize,
    pub imported_funcs: usize,
    /// Each from its declaration of locals to its end.
    pub bodies: Vec<Range<Address>>,
}

/// Unwraps what was read from a module that has been validated.
fn valid<T>(result: wasmparser::Result<T>) -> T {
    result.expect("the module is valid")
}

pub(crate) fn code_start(module: &[u8]) -> usize {
    let code = size::sections(module).find(|section| section.id == SectionId::Code as u8);
    code.map_or(module.len(), |code| code.range.end - code.contents.len())
}

impl<'a> Binary<'a> {
    pub fn new(bytes: &'a [u8]) -> Binary<'a> {
        let mut binary = Binary { bytes, code_start: code_start(bytes), imported_funcs: 0, bodies: Vec::new() };
        for section in size::sections(bytes) {
            let mut reader = BinaryReader::new(section.contents, 0);
            if section.id == SectionId::Import as u8 {
                let imports = valid(ImportSectionReader::new(reader)).into_imports().map(valid);
                binary.imported_funcs = imports.filter(|import| matches!(import.ty, TypeRef::Func(_))).count();
            } else if section.id == SectionId::Code as u8 {
                for _ in 0..valid(reader.read_var_u32()) {
                    let range = valid(reader.read_reader()).range();
                    binary.bodies.push(range.start as Address..range.end as Address);
                }
            }
        }
        binary
    }

    pub fn custom(&self, name: &str) -> Option<&'a [u8]> {
        size::sections(self.bytes).find(|section| section.is_custom() && section.name == name).map(|it| it.contents)
    }

    pub fn body_of(&self, func: usize) -> Option<Range<Address>> {
        self.bodies.get(func.checked_sub(self.imported_funcs)?).cloned()
    }

    /// The index of the function whose body holds `address`.
    pub fn func_at(&self, address: Address) -> usize {
        self.imported_funcs + self.bodies.partition_point(|body| body.end <= address)
    }

    pub fn instructions(&self, body: Range<Address>) -> impl Iterator<Item = (Address, Operator<'a>)> + use<'a> {
        let bytes = &self.bytes[self.code_start..][body.start as usize..body.end as usize];
        let operators: OperatorsReader =
            valid(FunctionBody::new(BinaryReader::new(bytes, body.start.into())).get_operators_reader());
        // An invalid output is for the validator to report.
        operators.into_iter_with_offsets().map_while(Result::ok).map(|(operator, at)| (at as Address, operator))
    }
}

/// A module, and what the optimizer wrote for it.
pub(crate) struct Rewritten<'a> {
    pub input: Binary<'a>,
    pub output: Binary<'a>,
    pub funcs: &'a [EncodedFunc],
    /// The new index of each global that is left, by its old one.
    pub globals: FxHashMap<u32, u32>,
}

/// A function of the output.
pub(crate) struct Function<'a> {
    pub index: usize,
    pub body: Range<Address>,
    /// The body that it had in the input, unless a pass made it.
    pub old_body: Option<Range<Address>>,
    encoded: &'a EncodedFunc,
    input_code_start: Address,
}

impl<'a> Rewritten<'a> {
    pub fn new(input: &'a [u8], module: &Module, output: &'a Encoded) -> Rewritten<'a> {
        let globals = module.globals.ids().iter().map(|&id| (id.0, output.indices[Item::Global(id)])).collect();
        Rewritten { input: Binary::new(input), output: Binary::new(&output.bytes), funcs: &output.funcs, globals }
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        self.funcs.iter().zip(&self.output.bodies).enumerate().map(|(position, (encoded, body))| Function {
            index: self.output.imported_funcs + position,
            body: body.clone(),
            old_body: self.input.body_of(encoded.id.index()),
            encoded,
            input_code_start: self.input.code_start as Address,
        })
    }
}

impl Function<'_> {
    /// The address of each instruction that came from the input, and the address that it had there.
    pub fn origins(&self) -> impl Iterator<Item = (Address, Address)> {
        self.encoded.origins.iter().map(|&(at, origin)| (self.body.start + at, origin - self.input_code_start))
    }

    pub fn origin(&self, address: Address) -> Option<Address> {
        self.first_origin(address..=address)
    }

    /// The origin of the first of these instructions that has one.
    pub fn first_origin(&self, addresses: RangeInclusive<Address>) -> Option<Address> {
        let (origins, start) = (&self.encoded.origins, self.body.start);
        let &(at, origin) = origins.get(origins.partition_point(|&(at, _)| start + at < *addresses.start()))?;
        addresses.contains(&(start + at)).then(|| origin - self.input_code_start)
    }
}

pub(crate) fn append_custom(module: &mut Vec<u8>, name: &str, contents: &[u8]) {
    CustomSection { name: name.into(), data: contents.into() }.append_to(module);
}
