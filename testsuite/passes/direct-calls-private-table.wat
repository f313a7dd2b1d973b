;; passes: direct-calls
;; Only the first call is sure of its target.
(module
  (table $private 2 funcref)
  (table $public (export "table") 1 funcref)
  (elem (table $private) (i32.const 0) func $one $other_type)
  (elem (table $public) (i32.const 0) func $one)
  (func $one (result i32) (i32.const 1))
  (func $other_type)
  (func (export "known") (result i32) (call_indirect $private (result i32) (i32.const 0)))
  (func (export "mismatch") (result i32) (call_indirect $private (result i32) (i32.const 1)))
  (func (export "replaceable") (result i32) (call_indirect $public (result i32) (i32.const 0)))
)

;; becomes
(module
  (type (;0;) (func (result i32)))
  (type (;1;) (func))
  (table $private 2 funcref)
  (table $public 1 funcref)
  (export "table" (table $public))
  (export "known" (func 2))
  (export "mismatch" (func 3))
  (export "replaceable" (func 4))
  (elem (;0;) (i32.const 0) func $one $other_type)
  (elem (;1;) (table $public) (i32.const 0) func $one)
  (func $one (type 0) (result i32)
    i32.const 1
  )
  (func $other_type (type 1))
  (func (;2;) (type 0) (result i32)
    call $one
  )
  (func (;3;) (type 0) (result i32)
    i32.const 1
    call_indirect (type 0)
  )
  (func (;4;) (type 0) (result i32)
    i32.const 0
    call_indirect $public (type 0)
  )
)
