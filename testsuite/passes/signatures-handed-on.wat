;; passes: signatures
;; The step reaches $inner through $outer and through its own recursion. The limit does not: a loop changes it.
(module
  (import "env" "log" (func $log (param i32 i32)))
  (func $inner (param $n i32) (param $step i32) (param $limit i32)
    (call $log (local.get $step) (local.get $limit))
    (if (local.get $n) (then (call $inner (i32.const 0) (local.get $step) (local.get $limit)))))
  (func $outer (param $n i32) (param $step i32) (param $limit i32)
    (loop $again
      (call $inner (local.get $n) (local.get $step) (local.get $limit))
      (br_if $again (local.tee $limit (i32.sub (local.get $limit) (i32.const 1))))))
  (func (export "f") (param i32) (call $outer (local.get 0) (i32.const 4) (i32.const 2)))
)
