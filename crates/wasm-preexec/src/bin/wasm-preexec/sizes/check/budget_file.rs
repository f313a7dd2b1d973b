//! Budgets as a project keeps them in version control.

use super::budget::{Budget, Limits, Plan};
use crate::files;
use anyhow::{Context, Result, anyhow, ensure};
use serde::de::{self, Deserialize, Deserializer};
use std::path::{Path, PathBuf};
use wasm_preexec::size::{Growth, Metric, parse_size};

/// An unknown key is refused, since a misspelt limit would otherwise pass everything.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    baseline: Option<PathBuf>,
    #[serde(default, deserialize_with = "metric")]
    metric: Option<Metric>,
    #[serde(default)]
    budget: Vec<Entry>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: Option<String>,
    files: Patterns,
    #[serde(default, deserialize_with = "metric")]
    metric: Option<Metric>,
    #[serde(default, deserialize_with = "size")]
    max_size: Option<u64>,
    #[serde(default, deserialize_with = "size")]
    max_total: Option<u64>,
    #[serde(default, deserialize_with = "growth")]
    max_growth: Option<Growth>,
    #[serde(default, deserialize_with = "growth")]
    max_total_growth: Option<Growth>,
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a path or a pattern in quotes, or a list of them")]
enum Patterns {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected whole bytes, or a text in quotes such as \"300 kB\" or \"1%\"")]
enum Amount {
    Bytes(u64),
    Text(String),
}

pub fn read(path: &Path) -> Result<Plan> {
    let root = path.parent().unwrap_or(path);
    parse(&files::read(path)?, root).with_context(|| files::input_name(path))
}

fn parse(source: &[u8], root: &Path) -> Result<Plan> {
    let text = str::from_utf8(source).map_err(|_| anyhow!("it has to be saved as UTF-8"))?;
    let file: File = toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = source.iter().take(start).filter(|&&byte| byte == b'\n').count();
        let excerpt = text.lines().nth(line).unwrap_or_default().trim();
        anyhow!("line {}, `{excerpt:.80}`: {}", line + 1, error.message())
    })?;
    ensure!(!file.budget.is_empty(), "it has no [[budget]]");

    let mut budgets = Vec::new();
    for entry in file.budget {
        let files = match entry.files {
            Patterns::One(pattern) => vec![pattern],
            Patterns::Many(patterns) => patterns,
        };
        ensure!(!files.is_empty(), "a [[budget]] has no files");
        budgets.push(Budget {
            name: entry.name,
            files,
            metric: entry.metric.or(file.metric).unwrap_or_default(),
            each: Limits { size: entry.max_size, growth: entry.max_growth },
            total: Limits { size: entry.max_total, growth: entry.max_total_growth },
        });
    }
    Ok(Plan { root: root.into(), baseline: file.baseline.map(|path| root.join(path)), budgets })
}

fn metric<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Metric>, D::Error> {
    String::deserialize(value)?.parse().map(Some).map_err(de::Error::custom)
}

fn size<'de, D: Deserializer<'de>>(value: D) -> Result<Option<u64>, D::Error> {
    match Amount::deserialize(value)? {
        Amount::Bytes(bytes) => Ok(Some(bytes)),
        Amount::Text(text) => parse_size(&text).map(Some).map_err(de::Error::custom),
    }
}

fn growth<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Growth>, D::Error> {
    match Amount::deserialize(value)? {
        Amount::Bytes(bytes) => Ok(Some(Growth::Bytes(bytes))),
        Amount::Text(text) => text.parse().map(Some).map_err(de::Error::custom),
    }
}
