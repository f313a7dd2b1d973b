;; The results of one call must not go with the call that follows it.
;; passes: pure-calls
(module
  (func $square (param i32) (result i32) (i32.mul (local.get 0) (local.get 0)))
  (func (export "f") (param i32) (result i32)
    (i32.add (local.get 0) (i32.add (call $square (i32.const 3)) (call $square (i32.const 4))))))

;; becomes
(module
  (type (;0;) (func (param i32) (result i32)))
  (export "f" (func 1))
  (func $square (type 0) (param i32) (result i32)
    local.get 0
    local.get 0
    i32.mul
  )
  (func (;1;) (type 0) (param i32) (result i32)
    local.get 0
    i32.const 9
    i32.const 16
    i32.add
    i32.add
  )
)
