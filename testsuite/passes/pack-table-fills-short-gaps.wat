;; passes: dce,pack-table
(module
  (table 20 funcref)
  (elem (i32.const 0) $one)
  (elem (i32.const 2) $one)
  (elem (i32.const 4) $one)
  (elem (i32.const 6) $one)
  (elem (i32.const 19) $one)
  (func $one (result i32) i32.const 1)
  (func $makes_room (result i32) i32.const 2)
  (func $main (export "main") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))

;; becomes
(module
  (type (;0;) (func (result i32)))
  (type (;1;) (func (param i32) (result i32)))
  (type (;2;) (func))
  (table (;0;) 20 funcref)
  (export "main" (func $main))
  (elem (;0;) (i32.const 0) func $one 2 $one 2 $one 2 $one)
  (elem (;1;) (i32.const 19) func $one)
  (func $one (type 0) (result i32)
    i32.const 1
  )
  (func $main (type 1) (param i32) (result i32)
    local.get 0
    call_indirect (type 0)
  )
  (func (;2;) (type 2)
    unreachable
  )
)
