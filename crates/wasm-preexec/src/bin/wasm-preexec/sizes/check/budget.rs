//! Which files are held to which limits.

use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};
use std::path::{Component, Path, PathBuf};
use wasm_preexec::size::{Growth, Metric};

/// As in a shell: only `**` crosses folders, and only a dot matches a leading dot.
const MATCHING: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

pub struct Plan {
    /// The folder that patterns, and the paths in the baseline, start from.
    pub root: PathBuf,
    pub baseline: Option<PathBuf>,
    /// At least one.
    pub budgets: Vec<Budget>,
}

pub struct Budget {
    pub name: Option<String>,
    /// Paths and patterns. One that starts with `!` leaves files out.
    pub files: Vec<PathBuf>,
    pub metric: Metric,
    pub each: Limits,
    pub total: Limits,
}

/// A budget's patterns, as they apply to the keys of a baseline.
pub struct Scope {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub size: Option<u64>,
    pub growth: Option<Growth>,
}

impl Limits {
    pub fn is_empty(self) -> bool {
        self.size.is_none() && self.growth.is_none()
    }

    /// The largest size that passes.
    pub fn limit(self, baseline: Option<u64>) -> Option<u64> {
        let grown = self.growth.zip(baseline).map(|(growth, baseline)| growth.limit(baseline));
        grown.into_iter().chain(self.size).min()
    }
}

impl Plan {
    /// What the baseline calls a file, the same on every system.
    pub fn key(&self, path: &Path) -> String {
        let [root, absolute] =
            [&self.root, path].map(|path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default());
        let relative = absolute.strip_prefix(root).unwrap_or(path);
        let plain = PathBuf::from_iter(relative.components().filter(|&part| part != Component::CurDir));
        plain.to_string_lossy().replace('\\', "/")
    }

    /// A pattern that matches nothing is an error, or a gate would pass on a build that wrote no file.
    pub fn files_of(&self, budget: &Budget) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in budget.files.iter().filter(|entry| self.exclusion(entry).is_none()) {
            let path = self.root.join(entry);
            if !self.is_pattern(entry) {
                paths.push(path);
                continue;
            }
            let pattern = Path::new(&Pattern::escape(&self.root.to_string_lossy())).join(entry);
            let matches = glob::glob_with(&pattern.to_string_lossy(), MATCHING)
                .with_context(|| format!("{} is not a pattern", entry.display()))?;
            let mut matches: Vec<_> = matches.collect::<Result<_, _>>()?;
            // Nobody downloads a symbol map.
            matches.retain(|path| path.is_file() && path.extension().is_none_or(|extension| extension != "symbols"));
            ensure!(!matches.is_empty(), "no file matches {}", path.display());
            paths.extend(matches);
        }
        let scope = self.scope(budget);
        paths.retain(|path| !scope.leaves_out(&self.key(path)));
        ensure!(!paths.is_empty(), "the patterns that start with ! leave no file to check");
        Ok(paths)
    }

    pub fn scope(&self, budget: &Budget) -> Scope {
        let mut scope = Scope { included: Vec::new(), excluded: Vec::new() };
        let compile = |pattern: &Path| Pattern::new(&self.key(&self.root.join(pattern))).ok();
        for entry in &budget.files {
            match self.exclusion(entry) {
                Some(pattern) => scope.excluded.extend(compile(pattern)),
                None if self.is_pattern(entry) => scope.included.extend(compile(entry)),
                None => {}
            }
        }
        scope
    }

    fn is_pattern(&self, entry: &Path) -> bool {
        entry.to_string_lossy().contains(['*', '?', '[']) && !self.root.join(entry).exists()
    }

    fn exclusion<'a>(&self, entry: &'a Path) -> Option<&'a Path> {
        let pattern = entry.to_str()?.strip_prefix('!')?;
        (!self.root.join(entry).exists()).then_some(Path::new(pattern))
    }
}

impl Scope {
    /// Whether a pattern would find a file of this key, if there were one.
    pub fn covers(&self, key: &str) -> bool {
        self.included.iter().any(|pattern| pattern.matches_with(key, MATCHING)) && !self.leaves_out(key)
    }

    fn leaves_out(&self, key: &str) -> bool {
        self.excluded.iter().any(|pattern| pattern.matches_with(key, MATCHING))
    }
}

impl Budget {
    pub fn needs_no_baseline(&self) -> bool {
        let limits_size = self.each.size.is_some() || self.total.size.is_some();
        limits_size && self.each.growth.is_none() && self.total.growth.is_none()
    }
}
