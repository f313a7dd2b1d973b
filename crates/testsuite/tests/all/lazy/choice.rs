//! Which of the statics that could be baked are.

use super::*;

/// A static called `name` at `address`, whose initializer fills `words` words after its guard by calling `source`.
fn table(name: &str, address: usize, words: usize, source: &str) -> String {
    let (first, zeros) = (address + 4, r"\00".repeat(4 * words));
    let body = format!(
        "(if (i32.eqz (i32.load8_u (i32.const {address})))
            (then (local.set $a (i32.const 0))
                (loop $fill
                    (i32.store (i32.add (i32.const {first}) (local.get $a)) (call {source} (local.get $a)))
                    (br_if $fill (i32.ne (local.tee $a (i32.add (local.get $a) (i32.const 4))) (i32.shl (i32.const {words}) (i32.const 2)))))
                (i32.store8 (i32.const {address}) (i32.const 1))))
        (i32.load (i32.add (i32.const {first}) (i32.and (local.get $x) (i32.const 4))))"
    );
    let objects = format!(
        r#"(data $bss.{name} (i32.const {address}) "\00") (data $bss.{name}_words (i32.const {first}) "{zeros}")"#
    );
    objects + &export(name, &body)
}

/// Far more code than a few words of data.
fn compiler() -> String {
    let step = |index: i64| format!("(i32.mul (i32.const {})) (i32.rotl (local.get 0))", 70_001 + index * index * 7919);
    format!("(func $compiler (param i32) (result i32) (i32.const 1) {})", String::from_iter((0..200).map(step)))
}

fn baked(items: &[String], options: &Options) -> Vec<String> {
    let statics = optimized(&linked(&items.concat()), options).report.preexec.lazy_statics;
    statics.into_iter().filter(|it| it.baked).map(|it| it.name).collect()
}

fn three_tables() -> [String; 4] {
    let [one, two] = [("one", 2000), ("two", 2100)].map(|(name, address)| table(name, address, 16, "$compiler"));
    [compiler(), one, two, table("large", 2200, 500, "$slowly")]
}

#[test]
fn those_that_share_code_pay_together() {
    assert_eq!(baked(&three_tables(), &Options::default()), ["one", "two"]);
}

#[test]
fn none_pays_while_another_keeps_their_code() {
    let mut options = Options::default();
    options.preexec.keep_lazy = vec!["t*o".into()];
    assert_eq!(baked(&three_tables(), &options), [""; 0]);
}

#[test]
fn a_group_that_does_not_pay_leaves_the_others_baked() {
    let large = [("large", 2200), ("larger", 4400)].map(|(name, address)| table(name, address, 500, "$slowly"));
    let items = [compiler(), table("one", 2000, 16, "$compiler"), large.concat()];
    assert_eq!(baked(&items, &Options::default()), ["one"]);
}

#[test]
fn for_speed_all_are_baked_that_are_not_named() {
    let mut options = for_speed();
    assert_eq!(baked(&three_tables(), &options), ["large", "one", "two"]);
    options.preexec.keep_lazy = vec!["one".into()];
    assert_eq!(baked(&three_tables(), &options), ["large", "two"]);
}

#[test]
fn a_guard_whose_address_escapes_keeps_its_initializer_unless_the_user_vouches_for_it() {
    let force = forcing_with("(call $compiler (i32.const 3))");
    let input = linked(&(compiler() + &getter(&format!("{force} (call $show (i32.const 1024))"))));
    let mut options = Options::default();
    let stop = named(&optimized(&input, &options), "guard").stop.clone().unwrap();
    assert!(stop.remedy.contains("--never-reset"), "{stop}");

    options.preexec.never_reset = vec!["guard".into()];
    assert!(!testsuite::text(&optimized(&input, &options).bytes).contains("rotl"));
}

#[test]
fn a_force_by_a_call_pays_if_the_guard_is_never_written_again() {
    let force = forcing_with("(call $compiler (i32.const 3))").replace("(i32.const 1024)", "(local.get $guard)");
    let items =
        [compiler(), format!("(func $force (param $guard i32) {force})"), getter("(call $force (i32.const 1024))")];
    assert!(!testsuite::text(&optimized(&linked(&items.concat()), &Options::default()).bytes).contains("rotl"));
}
