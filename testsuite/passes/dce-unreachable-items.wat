;; passes: dce
(module
  (global $unused i32 (i32.const 1))
  (func $unreachable (result i32) global.get $unused)
  (func $helper (result i32) i32.const 2)
  (func $main (export "main") (result i32) call $helper))

;; becomes
(module
  (type (;0;) (func (result i32)))
  (export "main" (func $main))
  (func $helper (type 0) (result i32)
    i32.const 2
  )
  (func $main (type 0) (result i32)
    call $helper
  )
)
