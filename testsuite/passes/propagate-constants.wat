;; passes: propagate-constants
(module
  (func (export "f") (param $n i32) (result i32) (local $step i32)
    (i32.add (i32.mul (local.get $n) (local.tee $step (i32.const 12))) (local.get $step)))
)

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (export "f" (func 0))
  (func (;0;) (type 0) (param $n i32) (result i32)
    (local $step i32)
    local.get $n
    i32.const 12
    local.set $step
    i32.const 12
    i32.mul
    i32.const 12
    i32.add
  )
)
