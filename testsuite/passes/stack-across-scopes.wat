;; passes: stack
;; The first value waits under the if. The second may change in one, so it cannot.
(module
  (import "env" "log" (func $log (param i32)))

  (func (export "f") (param $p i32) (result i32) (local $x i32) (local $y i32)
    (local.set $x (i32.mul (local.get $p) (i32.const 3)))
    (if (local.get $p) (then (call $log (local.get $x))))
    (local.set $y (i32.lt_s (i32.const 4) (local.get $x)))
    (if (local.get $p) (then (local.set $y (i32.const 7))))
    (local.get $y))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "f" (func 1))
  (func (;1;) (type 1) (param $p i32) (result i32)
    (local $x i32) (local $y i32)
    local.get $p
    i32.const 3
    i32.mul
    local.tee $x
    local.get $p
    if ;; label = @1
      local.get $x
      call $log
    end
    i32.const 4
    i32.gt_s
    local.set $y
    local.get $p
    if ;; label = @1
      i32.const 7
      local.set $y
    end
    local.get $y
  )
)
