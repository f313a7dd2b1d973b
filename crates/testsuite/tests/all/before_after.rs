//! Each file in `testsuite/passes` is a test:
//!
//! ```wat
//! ;; passes: inline,dce
//! (module ...)
//! ;; becomes
//! (module ...)
//! ```
//!
//! `BLESS=1` writes the second half. `ONLY=text` picks the files whose names hold that text.

use std::error::Error;
use std::path::Path;
use std::{env, fs};
use testsuite::{Case, Engine, Subject, Verdict, Verifier, compare};

const HEADER: &str = ";; passes:";
const DIVIDER: &str = "\n;; becomes\n";

#[test]
fn each_file_becomes_what_it_says() -> Result<(), Box<dyn Error>> {
    check_all(false)
}

#[test]
#[ignore = "needs Node 24 as $NODE"]
fn the_files_that_wasmi_cannot_run_behave_the_same() -> Result<(), Box<dyn Error>> {
    check_all(true)
}

fn check_all(with_node: bool) -> Result<(), Box<dyn Error>> {
    let only = env::var("ONLY").unwrap_or_default();
    let (mut count, mut failures) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testsuite/passes"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.contains(&only) {
            count += 1;
            failures.extend(check(&entry.path(), with_node).err().map(|error| format!("{name}: {error}")));
        }
    }
    assert!(count > 0, "no file's name holds `{only}`");
    assert!(failures.is_empty(), "{} of {count} files fail\n\n{}", failures.len(), failures.join("\n\n"));
    Ok(())
}

fn check(path: &Path, with_node: bool) -> Result<(), Box<dyn Error>> {
    let file = fs::read_to_string(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (source, expected) = file.split_once(DIVIDER).unwrap_or((&file, ""));
    let list = source.lines().find_map(|line| line.strip_prefix(HEADER)).ok_or(format!("no line starts `{HEADER}`"))?;
    let case = Case { input: wat::parse_str(source)?, subject: Subject::parse(list)?, engine: Engine::Wasmi };
    let output =
        case.subject.apply(&case.input, &mut Verifier).map_err(|error| format!("{error}\n{}", case.explain()))?;
    let actual = without_indices(&wasmprinter::print_bytes(&output)?);

    let verdict = match compare(&case.input, &output, Engine::Wasmi) {
        Verdict::NotRun(_) if with_node => compare(&case.input, &output, Engine::Node),
        verdict => verdict,
    };
    match verdict {
        Verdict::Fault(fault) => Err(format!("{fault}\n{actual}").into()),
        Verdict::NotRun(reason) if with_node => Err(format!("no engine runs it: {reason}").into()),
        _ if with_node || actual == expected => Ok(()),
        _ if env::var_os("BLESS").is_some() => {
            Ok(fs::write(path, format!("{}\n{DIVIDER}{actual}", source.trim_end()))?)
        }
        _ => Err(format!("it now becomes this, which BLESS=1 accepts:\n{actual}").into()),
    }
}

/// Leaves out the comments that number named items, so that an expectation changes only where it must.
fn without_indices(text: &str) -> String {
    let line = |line: &str| match line.split_once(" (;").and_then(|(head, rest)| Some((head, rest.split_once(";)")?))) {
        Some((head, (_, tail))) if head.contains('$') => format!("{head}{tail}\n"),
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}
