//! wasm-smith's modules, given an interface that a host can drive.

use crate::chance::Chance;
use crate::{ENTRIES, Engine};
use fastrand::Rng;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{ExportSection, ImportSection};
use wasm_smith::{Config, InstructionKind, InstructionKinds};
use wasmparser::{Export, ExternalKind, ImportSectionReader};

const MAX_MEMORY_BYTES: u64 = 2 << 16;
/// The loop iterations and calls after which a module traps.
const FUEL: u32 = 500;

pub fn generate(mut rng: Rng, engine: Engine) -> Option<Vec<u8>> {
    let mut entropy = vec![0; rng.usize(500..4000)];
    rng.fill(&mut entropy);
    let mut module =
        wasm_smith::Module::new(config(&mut rng, engine), &mut arbitrary::Unstructured::new(&entropy)).ok()?;
    module.ensure_termination(FUEL).ok()?;

    let entry = rng.bool().then(|| rng.pick(&ENTRIES));
    let mut out = wasm_encoder::Module::new();
    Interface { rng, entry }.parse_core_module(&mut out, wasmparser::Parser::new(0), &module.to_bytes()).ok()?;
    Some(out.finish())
}

fn config(rng: &mut Rng, engine: Engine) -> Config {
    use InstructionKind::*;
    let in_node = engine == Engine::Node;
    let has_references = !rng.one_in(4);
    let has_simd = rng.one_in(4);
    let kinds = [Numeric, Vector, Reference, Parametric, Variable, Table, Memory, Aggregate];
    let kinds: Vec<_> = kinds.into_iter().filter(|_| !rng.one_in(4)).chain([Control]).collect();
    Config {
        allowed_instructions: InstructionKinds::new(&kinds),
        allow_floats: rng.bool(),
        canonicalize_nans: in_node,
        disallow_traps: !rng.one_in(3),
        export_everything: true,

        bulk_memory_enabled: has_references || rng.bool(),
        compact_imports_enabled: false,
        custom_page_sizes_enabled: !in_node && rng.one_in(4),
        exceptions_enabled: in_node && has_references && rng.bool(),
        extended_const_enabled: rng.one_in(4),
        gc_enabled: in_node && has_references && rng.bool(),
        memory64_enabled: rng.one_in(4),
        multi_value_enabled: rng.bool(),
        reference_types_enabled: has_references,
        relaxed_simd_enabled: in_node && has_simd && rng.bool(),
        saturating_float_to_int_enabled: rng.bool(),
        sign_extension_ops_enabled: rng.bool(),
        simd_enabled: has_simd,
        tail_call_enabled: rng.bool(),
        threads_enabled: in_node && rng.one_in(3),
        wide_arithmetic_enabled: !in_node && rng.one_in(4),

        min_types: 2,
        max_types: 8,
        min_funcs: 3,
        max_funcs: 8,
        max_imports: rng.usize(..3),
        max_globals: 6,
        max_tags: 3,
        max_memories: rng.usize(1..=2),
        max_tables: if has_references { 2 } else { 1 },
        max_data_segments: 3,
        max_element_segments: 3,
        max_elements: 8,
        max_instructions: 200,
        const_expr_fuel: 5,
        limit_arrays_in_const_exprs: true,
        // With a maximum, whether growth succeeds does not depend on the engine.
        memory_max_size_required: true,
        max_memory32_bytes: MAX_MEMORY_BYTES,
        max_memory64_bytes: MAX_MEMORY_BYTES.into(),
        table_max_size_required: true,
        max_table_elements: 20,
        ..Config::default()
    }
}

/// Names the imports apart, hides some exports so that passes may change them, and makes a function a start-up entry.
struct Interface {
    rng: Rng,
    entry: Option<&'static str>,
}

impl Reencode for Interface {
    type Error = std::convert::Infallible;

    fn parse_import_section(&mut self, section: &mut ImportSection, imports: ImportSectionReader) -> Result<(), Error> {
        for import in imports.into_imports() {
            section.import("host", &format!("i{}", section.len()), self.entity_type(import?.ty)?);
        }
        Ok(())
    }

    fn parse_export(&mut self, section: &mut ExportSection, export: Export) -> Result<(), Error> {
        if self.rng.one_in(3) {
            return Ok(());
        }
        let entry = self.entry.take_if(|_| export.kind == ExternalKind::Func);
        utils::parse_export(self, section, Export { name: entry.unwrap_or(export.name), ..export })
    }
}
