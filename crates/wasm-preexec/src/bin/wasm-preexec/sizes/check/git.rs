//! Reads a file as it is in a git revision.

use anyhow::{Context, Result, bail};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

/// `None` if the revision exists and lacks the file.
pub fn read(path: &Path, revision: &str) -> Result<Option<Vec<u8>>> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it is not a file")?;
    let git = |arguments: &[&str], last: &OsStr| {
        let output =
            Command::new("git").arg("--literal-pathspecs").arg("-C").arg(folder).args(arguments).arg(last).output();
        let output = output.context("cannot run git")?;
        if !output.status.success() {
            bail!("git says: {}", String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default());
        }
        Ok(output.stdout)
    };
    if git(&["ls-tree", "--end-of-options", revision], name)?.is_empty() {
        return Ok(None);
    }
    let mut object = OsString::from(format!("{revision}:./"));
    object.push(name);
    git(&["cat-file", "blob", "--end-of-options"], &object).map(Some)
}
