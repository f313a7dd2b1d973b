;; passes: ifs
;; Conditions join if they are truth values and the second cannot trap.
(module
  (import "env" "log" (func $log (param i32)))
  (func (export "joined") (param $a i32) (param $b i32)
    (if (i32.lt_u (local.get $a) (i32.const 5)) (then (if (i32.eqz (local.get $b)) (then (call $log (i32.const 1)))))))
  (func (export "guarded") (param $a i32)
    (if (i32.ne (local.get $a) (i32.const 0))
      (then (if (i32.eqz (i32.div_u (i32.const 1) (local.get $a))) (then (call $log (i32.const 2)))))))
)
