;; passes: raw,dce,similar
;; The two places that differ in the same way share one parameter.
(module
  (import "env" "log" (func $log (param i32)))
  (func $makes_room)
  (func (export "a") (param i32)
    (call $log (i32.add (local.get 0) (i32.const 1)))
    (call $log (i32.mul (local.get 0) (i32.const 100000)))
    (call $log (i32.xor (local.get 0) (i32.const 200000)))
    (call $log (i32.rotl (local.get 0) (i32.const 1)))
    (call $log (i32.sub (local.get 0) (i32.const 300000))))
  (func (export "b") (param i32)
    (call $log (i32.add (local.get 0) (i32.const 2)))
    (call $log (i32.mul (local.get 0) (i32.const 100000)))
    (call $log (i32.xor (local.get 0) (i32.const 200000)))
    (call $log (i32.rotl (local.get 0) (i32.const 2)))
    (call $log (i32.sub (local.get 0) (i32.const 300000))))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32 i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (export "a" (func 1))
  (export "b" (func 2))
  (func (;1;) (type 0) (param i32)
    local.get 0
    i32.const 1
    call 3
  )
  (func (;2;) (type 0) (param i32)
    local.get 0
    i32.const 2
    call 3
  )
  (func (;3;) (type 1) (param i32 i32)
    local.get 0
    local.get 1
    i32.add
    call $log
    local.get 0
    i32.const 100000
    i32.mul
    call $log
    local.get 0
    i32.const 200000
    i32.xor
    call $log
    local.get 0
    local.get 1
    i32.rotl
    call $log
    local.get 0
    i32.const 300000
    i32.sub
    call $log
  )
)
