;; passes: sink
;; A load does not pass a store, but its value can wait on the stack.
(module
  (import "env" "log" (func $log (param i32)))
  (memory (export "memory") 1)

  (func (export "moved") (param $p i32) (result i32) (local $x i32)
    (local.set $x (i32.add (local.get $p) (i32.const 1)))
    (call $log (local.get $p))
    (i32.sub (i32.const 5) (local.get $x)))
  (func (export "on_the_stack") (result i32) (local $x i32)
    (local.set $x (i32.load (i32.const 0)))
    (i32.store (i32.const 0) (i32.const 7))
    (local.get $x))
  (func (export "kept") (result i32) (local $x i32)
    (local.set $x (i32.load (i32.const 0)))
    (i32.store (i32.const 0) (i32.const 8))
    (i32.sub (i32.const 5) (local.get $x)))
)

;; becomes
(module
  (type (;0;) (func (param i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func (result i32)))
  (import "env" "log" (func $log (type 0) (param i32)))
  (memory (;0;) 1)
  (export "memory" (memory 0))
  (export "moved" (func 1))
  (export "on_the_stack" (func 2))
  (export "kept" (func 3))
  (func (;1;) (type 1) (param $p i32) (result i32)
    (local i32)
    local.get $p
    call $log
    i32.const 5
    local.get $p
    i32.const 1
    i32.add
    i32.sub
  )
  (func (;2;) (type 2) (result i32)
    (local i32)
    i32.const 0
    i32.load
    i32.const 0
    i32.const 7
    i32.store
  )
  (func (;3;) (type 2) (result i32)
    (local $x i32)
    i32.const 0
    i32.load
    local.set $x
    i32.const 0
    i32.const 8
    i32.store
    i32.const 5
    local.get $x
    i32.sub
  )
)
