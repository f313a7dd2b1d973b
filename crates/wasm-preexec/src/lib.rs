//! A post-link optimizer for WebAssembly.

pub fn optimize(input: &[u8]) -> Result<Vec<u8>, ir::ReadError> {
    let mut module = ir::read(input, ir::ReadOptions::default())?;
    module.customs.clear();
    passes::minify(&mut module, &mut passes::Runner::new(&passes::Settings::default(), &mut ()));
    let output = ir::write(&module, ir::WriteOptions::default()).bytes;
    ir::validate(&output)?;
    Ok(output)
}
