;; passes: renumber
;; The second function takes over the numbers of the first.
(module
  (import "env" "get" (func $get (result i32)))
  (import "env" "log" (func $log (param i32)))
  (func (export "f") (param i32) (local i32 i32)
    (local.set 1 (i32.mul (call $get) (i32.const 3)))
    (local.set 2 (i32.xor (call $get) (i32.const 5)))
    (call $log (i32.sub (local.get 1) (local.get 2)))
    (call $log (local.get 0)))
  (func (export "g") (local i32 i32)
    (local.set 1 (i32.mul (call $get) (i32.const 3)))
    (local.set 0 (i32.xor (call $get) (i32.const 5)))
    (call $log (i32.sub (local.get 1) (local.get 0))))
)

;; becomes
(module
  (type (;0;) (func (result i32)))
  (type (;1;) (func (param i32)))
  (type (;2;) (func))
  (import "env" "get" (func $get (type 0) (result i32)))
  (import "env" "log" (func $log (type 1) (param i32)))
  (export "f" (func 2))
  (export "g" (func 3))
  (func (;2;) (type 1) (param i32)
    (local i32 i32)
    call $get
    i32.const 3
    i32.mul
    local.set 1
    call $get
    i32.const 5
    i32.xor
    local.set 2
    local.get 1
    local.get 2
    i32.sub
    call $log
    local.get 0
    call $log
  )
  (func (;3;) (type 2)
    (local i32 i32 i32)
    call $get
    i32.const 3
    i32.mul
    local.set 1
    call $get
    i32.const 5
    i32.xor
    local.set 2
    local.get 1
    local.get 2
    i32.sub
    call $log
  )
)
