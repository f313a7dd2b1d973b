;; passes: reorder
;; The code after a block moves to its only branch.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "check") (param $x i32) (result i32)
    (block $fail
      (br_if $fail (i32.gt_u (local.get $x) (i32.const 9)))
      (call $log (local.get $x))
      (return (local.get $x)))
    (call $log (i32.const -1))
    (unreachable))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "check" (func 1))
  (func (;1;) (type 1) (param $x i32) (result i32)
    local.get $x
    i32.const 9
    i32.gt_u
    if ;; label = @1
      i32.const -1
      call $log
      unreachable
    end
    local.get $x
    call $log
    local.get $x
    return
  )
)
