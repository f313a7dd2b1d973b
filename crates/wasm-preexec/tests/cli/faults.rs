use crate::*;
use passes::Pass;
use wasm_preexec::{Options, Step};

#[test]
fn bad_input_gets_one_line_and_touches_nothing() {
    let folder = Folder::new();
    folder.write("out.wasm", "old");
    let inputs: [(&[u8], &str); 9] = [
        (b"", "empty"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"<!doctype html>", "not WebAssembly"),
        (b"\xff\xfe(\0", "UTF-16"),
        (b"\0asm\x09\0\0\0", "version"),
        (&UNITS[..5000], "unexpected end"),
        (b"(module\n (fun))", "at 2:3"),
        (b"(module (func (result i32)))", "type mismatch"),
        (br#"(module (@custom "__wasm_bindgen_unstable" ""))"#, "wasm-bindgen has yet"),
    ];
    for (input, cause) in inputs {
        folder.write("in", input);
        folder.fails("in -o out.wasm", cause);
    }
    folder.fails("missing.wasm -o out.wasm", "cannot read missing.wasm");
    folder.fails(". -o out.wasm", "cannot read .");
    assert_eq!(folder.read("out.wasm"), b"old");
}

#[test]
fn one_failed_output_holds_back_the_others() {
    let folder = Folder::new();
    folder.fails("small.wat -o missing/out.wasm", "cannot write missing/out.wasm");
    std::fs::create_dir(folder.path("out.wasm.symbols")).unwrap();
    folder.fails("small.wat -o out.wasm --symbol-map", "cannot write out.wasm.symbols");
}

#[test]
fn an_internal_error_names_its_pass_and_function() {
    static PANICS: Pass = Pass::new("panics", "", |_, _| panic!("planted"));
    static EMPTIES: Pass = Pass::new("empties", "", |module, _| {
        module.bodies[1].code = Default::default();
        true
    });
    let error = |pass| {
        let options = Options {
            passes: Some(vec!["dce".parse().unwrap(), Step::Pass(pass), Step::Preexec]),
            ..Options::default()
        };
        wasm_preexec::optimize(SMALL.as_bytes(), &options).unwrap_err().to_string()
    };
    assert_eq!(error(&PANICS), "internal error in panics: planted");
    assert!(error(&EMPTIES).starts_with("internal error in empties, in function answer: it left the module invalid"));
}

#[test]
fn a_report_does_not_replace_a_module() {
    let folder = Folder::new();
    folder.fails("why units.wasm convert -o units.wasm", "must not replace");
    assert!(folder.read("units.wasm") == UNITS);
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn modes_and_links_survive_a_run_in_place() {
        let folder = Folder::new();
        std::fs::set_permissions(folder.path("units.wasm"), PermissionsExt::from_mode(0o751)).unwrap();
        std::fs::create_dir(folder.path("links")).unwrap();
        symlink("../units.wasm", folder.path("links/link")).unwrap();
        folder.ok("links/link -o links/link");
        assert!(folder.path("links/link").is_symlink() && folder.read("units.wasm").len() < UNITS.len());
        assert_eq!(folder.path("units.wasm").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    }

    #[test]
    fn a_new_file_gets_the_usual_mode_even_behind_a_link() {
        let folder = Folder::new();
        symlink("new.wasm", folder.path("link")).unwrap();
        folder.ok("small.wat -o link");
        let [new, usual] = ["new.wasm", "small.wat"].map(|name| folder.path(name).metadata().unwrap().permissions());
        assert_eq!(new, usual);
    }

    #[test]
    fn a_write_that_is_cut_short_leaves_the_old_file() {
        let folder = Folder::new();
        let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" units.wasm -O0 -o units.wasm"#;
        let stderr = Ran::of(folder.command("sh").args(["-c", script, PROGRAM]), b"").expect(1).stderr;
        assert!(stderr.starts_with("error: cannot write units.wasm"), "{stderr}");
        assert!(folder.read("units.wasm") == UNITS);
        assert_eq!(folder.files(), ["small.wat", "units.wasm"]);
    }

    #[test]
    fn a_closed_pipe_fails_a_module_but_not_a_report() {
        let folder = Folder::new();
        let status = |arguments: &str| {
            let closed = || std::io::pipe().unwrap().1;
            folder
                .command(PROGRAM)
                .args(arguments.split(' '))
                .stdout(closed())
                .stderr(closed())
                .status()
                .unwrap()
                .code()
        };
        assert_eq!(status("units.wasm -O0 -o -"), Some(1));
        assert_eq!(status("small.wat -o out.wasm"), Some(0));
        assert_eq!(status("size small.wat"), Some(0));
        assert_eq!(status("check small.wat --max-size 1"), Some(3));
    }
}
