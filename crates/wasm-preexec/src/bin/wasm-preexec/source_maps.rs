//! The flags for source maps.

use crate::files;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use wasm_preexec::SourceMap;

#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct SourceMaps {
    /// The input's source map
    #[arg(long, value_name = "FILE", requires = "output_source_map")]
    input_source_map: Option<PathBuf>,

    /// Where to write the output's source map, which may be the input's
    #[arg(long, value_name = "FILE", requires_all = ["input_source_map", "output"])]
    pub output_source_map: Option<PathBuf>,

    /// Where the output says that its map is [default: the map's file name]
    #[arg(long, value_name = "URL", requires = "output_source_map")]
    output_source_map_url: Option<String>,
}

impl SourceMaps {
    pub fn read(&self) -> Result<Option<SourceMap>> {
        let (Some(input), Some(output)) = (&self.input_source_map, &self.output_source_map) else { return Ok(None) };
        let file_name = output.file_name().unwrap_or_default().to_string_lossy();
        let url = self.output_source_map_url.as_deref().unwrap_or(&file_name);
        read(input, url).map(Some)
    }
}

/// `url` is where the output will say that its map is.
pub fn read(path: &Path, url: &str) -> Result<SourceMap> {
    let map = SourceMap::parse(&String::from_utf8_lossy(&files::read(path)?), url);
    map.with_context(|| format!("{} is not a source map", files::input_name(path)))
}
