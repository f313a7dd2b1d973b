;; passes: dce
(module
  (table $private 3 funcref)
  (table $public (export "table") 1 funcref)
  (elem (table $private) (i32.const 0) func $called $uncalled $called)
  (elem (table $public) (i32.const 0) func $for_the_host)
  (func $called (result i32) i32.const 1)
  (func $uncalled (result i64) i64.const 2)
  (func $for_the_host (result f32) f32.const 3)
  (func $main (export "main") (param i32) (result i32) (call_indirect $private (result i32) (local.get 0))))

;; becomes
(module
  (type (;0;) (func (result i32)))
  (type (;1;) (func (result f32)))
  (type (;2;) (func (param i32) (result i32)))
  (table $private 3 funcref)
  (table $public 1 funcref)
  (export "table" (table $public))
  (export "main" (func $main))
  (elem (;0;) (table $public) (i32.const 0) func $for_the_host)
  (elem (;1;) (i32.const 0) func $called)
  (elem (;2;) (i32.const 2) func $called)
  (func $called (type 0) (result i32)
    i32.const 1
  )
  (func $for_the_host (type 1) (result f32)
    f32.const 0x1.8p+1 (;=3;)
  )
  (func $main (type 2) (param i32) (result i32)
    local.get 0
    call_indirect (type 0)
  )
)
