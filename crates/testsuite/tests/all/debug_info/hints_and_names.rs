use super::*;
use ir::{Edits, Op, Ty, UnOp};
use passes::Pass;
use wasm_preexec::{Step, optimize};

/// Exchanges the arms of the last `if` in each function.
static NEGATE: Pass = Pass::new("negate", "", |module, _| {
    module.edit_bodies(|_, _, body| {
        let last = |wanted: fn(&Op) -> bool| body.code.iter().rposition(wanted).unwrap();
        let (open, middle) = (last(|op| matches!(op, Op::If(_))), last(|op| matches!(op, Op::Else(_))));
        let (end, mut edits) = (last(|op| matches!(op, Op::End(_))), Edits::default());
        edits.insert_before(open, Op::Unary(Ty::I32, UnOp::Eqz));
        edits.move_before(open + 1..middle, end);
        edits.move_after(middle + 1..end, open);
        edits.apply(&mut body.code)
    })
});

fn printed(module: &str, options: Options) -> String {
    let text = wasmprinter::print_bytes(optimize(module.as_bytes(), &options).unwrap().bytes).unwrap();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_hint_follows_its_branch_and_flips_with_it() {
    let module = r#"(module (import "host" "unused" (func)) (import "host" "log" (func (param i32)))
        (func (export "f") (param i32)
          nop local.get 0 (@metadata.code.branch_hint "\01") br_if 0
          local.get 0 (@metadata.code.branch_hint "\01") if i32.const 1 call 1 else i32.const 2 call 1 end))"#;
    let passes = Some(vec![Step::Pass(&NEGATE), "dce".parse().unwrap()]);
    let text = printed(module, Options { passes, ..Options::default() });
    assert!(text.contains(r#"(@metadata.code.branch_hint "\01") br_if"#), "{text}");
    assert!(text.contains(r#"i32.eqz (@metadata.code.branch_hint "\00") if ;; label = @1 i32.const 2"#), "{text}");
}

#[test]
fn local_names_follow_their_function() {
    let module = r#"(module (func $gone (param $stale i32))
        (func $kept (export "f") (param $x i32) (result i32) (local $square i32)
          (local.set $square (i32.mul (local.get $x) (local.get $x)))
          (i32.add (i32.mul (local.get $square) (local.get $square)) (local.get $x))))"#;
    let text = printed(module, debug_options(Level::Size));
    assert!(text.contains("(param $x i32) (result i32) (local $square i32)") && !text.contains("stale"), "{text}");
    assert!(!printed(module, Options::default()).contains('$'));
}
